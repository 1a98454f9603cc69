# frozen_string_literal: true

module VMScope
  class Dump
    # The events of a dump. They stay packed, and are checked once, so that `each` cannot fail.
    class Events
      # Each kind, with the greatest detail that its head can have.
      KINDS = { started: 0, ready: 1, resumed: 0, suspended: REASONS.size - 1, exited: 0, gc_enter: 0, gc_exit: 1,
                gc_stop: 0, gc_continue: 0, fiber_call: 15, fiber_return: 15, span_begin: 15, span_end: 0 }.freeze
      NAMES = KINDS.keys.freeze
      LONG_DELTA = 0xffff_ffff
      LONG_DETAIL = 15
      BATCH = 1024

      attr_reader :count

      def initialize(sections, thread_ids, start_ns, end_ns)
        @deltas, @heads, @values = sections.fetch_values(:deltas, :heads, :values)
        @long_deltas = Container.integers(sections.fetch(:long_deltas), "Q<*")
        @long_details = Container.integers(sections.fetch(:long_details), "Q<*")
        @thread_ids = [nil, *thread_ids]
        @start_ns = start_ns
        @count = @heads.bytesize / 4
        unless [@deltas, @heads, @values].all? { _1.bytesize == 4 * count }
          raise Error, "corrupt dump: the columns of its events differ in length"
        end

        check_times(end_ns)
        check_heads
      end

      # One flat loop with literal numbers, as it runs millions of times.
      def each # rubocop:disable Metrics
        time = @start_ns
        ids = @thread_ids
        long_delta = long_detail = -1
        0.step(count - 1, BATCH) do |first|
          deltas = batch(@deltas, first)
          heads = batch(@heads, first)
          values = batch(@values, first)
          i = -1
          while (head = heads[i += 1])
            delta = deltas[i]
            time += delta == LONG_DELTA ? @long_deltas[long_delta += 1] : delta
            thread = ids[head / 256] #: Integer
            detail = (head & 0xf0) / 16
            case (kind = head & 15)
            when 1 then yield time, :ready, thread, ids[values[i]], detail == 1
            when 2 then yield time, :resumed, thread, nil, nil
            when 3 then yield time, :suspended, thread, REASONS[detail], values[i]
            when 5, 12 then yield time, NAMES[kind], thread, values[i], nil
            when 6 then yield time, :gc_exit, thread, values[i], detail == 1
            when 9, 10, 11
              detail = @long_details[long_detail += 1] if detail == LONG_DETAIL
              yield time, NAMES[kind], thread, values[i], detail
            else yield time, NAMES[kind], thread, nil, nil
            end
          end
        end
      end

      private

      def batch(column, first) = Container.integers(column.byteslice(4 * first, 4 * BATCH).to_s, "L<*")

      def each_batch(column) = 0.step(count - 1, BATCH) { yield batch(column, _1) }

      def check_times(end_ns)
        last = @start_ns + @long_deltas.sum - (LONG_DELTA * @long_deltas.size)
        long = 0
        each_batch(@deltas) do |deltas|
          last += deltas.sum
          long += deltas.count(LONG_DELTA) if deltas.max == LONG_DELTA
        end
        raise Error, "corrupt dump: the long deltas do not match the events" unless long == @long_deltas.size
        raise Error, "corrupt dump: its times run past its end" if last > end_ns
      end

      def check_heads
        counts = Array.new(256, 0)
        each_batch(@heads) do |heads|
          check_threads(heads)
          heads.each { |head| counts[head & 0xff] += 1 }
        end
        long = (0..0xff).sum { |byte| counts[byte].positive? && checked_detail(byte) == LONG_DETAIL ? counts[byte] : 0 }
        raise Error, "corrupt dump: the long details do not match the events" unless long == @long_details.size
      end

      def check_threads(heads)
        return if heads.minmax.all? { |head| head && @thread_ids[head >> 8] }

        raise Error, "corrupt dump: an event belongs to no thread"
      end

      def checked_detail(head)
        kind = NAMES.fetch(head & 15) { raise Error, "corrupt dump: there is no kind of event #{_1}" }
        detail = (head >> 4) & 15
        if detail > KINDS.fetch(kind) || (kind == :suspended && detail.zero?)
          raise Error, "corrupt dump: a #{kind} event cannot have detail #{detail}"
        end

        detail
      end
    end
  end
end
