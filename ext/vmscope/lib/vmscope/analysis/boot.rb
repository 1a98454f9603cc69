# frozen_string_literal: true

module VMScope
  module Analysis
    # The time that threads lost before the first span. It may come out too short, as only so much is looked at.
    class Boot
      # Spans come thread by thread or in order of time, so one of the first is taken for the earliest.
      SPANS = 500
      # Of pauses, and of intervals.
      MOST = 20_000

      def initialize(trace)
        @trace = trace
      end

      # How much of the program's time in a state it has. Only GC and waits for the GVL are counted.
      def ns(state)
        case state
        when :gc then @gc_ns ||= gc_ns
        when :gvl_wait then @gvl_wait_ns ||= gvl_wait_ns
        else 0
        end
      end

      private

      def end_ns
        @end_ns ||= begin
          starts = [] #: Array[Integer]
          @trace.each_span { |span| break if starts.push(span.from).size == SPANS }
          starts.min || @trace.from_ns
        end
      end

      def gc_ns
        total = seen = 0
        @trace.each_pause do |pause|
          break if pause.to > end_ns || (seen += 1) > MOST

          total += pause.ns
        end
        total
      end

      # The main thread comes last, as it has most of a boot's intervals and few of its waits.
      def gvl_wait_ns
        total = seen = 0
        @trace.threads.keys.rotate.first(MOST).each do |thread|
          @trace.each_interval(thread) do |_, state, from, to|
            break if from >= end_ns || (seen += 1) > MOST

            total += [to, end_ns].min - from if state == :gvl_wait
          end
        end
        total
      end
    end
  end
end
