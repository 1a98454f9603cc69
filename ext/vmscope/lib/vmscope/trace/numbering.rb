# frozen_string_literal: true

module VMScope
  class Trace
    # Translates between the numbers that the replay has for threads, states and causes, and their ids and names.
    class Numbering
      # In the order of breakdown.h.
      STATES = %i[running gc gvl_wait blocked].freeze
      CAUSES = %i[cpu off_cpu gc handoff unknown].freeze

      def initialize(thread_ids, reasons)
        @reasons = [:unknown, *reasons.compact]
        @values = { state: STATES, cause: CAUSES + reasons.compact, thread: [nil, *thread_ids], sampled: [false, true] }
        @numbers = @values.transform_values { |values| values.each_with_index.to_h }
      end

      def thread(id) = @numbers.fetch(:thread).fetch(id)

      # A value that the trace does not have matches nothing.
      def numbers(field, values)
        numbers = @numbers[field]
        numbers ? values.filter_map { numbers[_1] } : values
      end

      def value(field, number) = number && @values.key?(field) ? @values.fetch(field)[number] : number

      def totals(times)
        running, off_cpu, gc, gvl_wait = times.fetch(0), times.fetch(1), times.fetch(2), times.fetch(3) # rubocop:disable Style/ParallelAssignment
        blocked_by = Hash.new(0)
        times.drop(4).each_with_index { |ns, reason| blocked_by[@reasons.fetch(reason)] += ns if ns.positive? }
        blocked = blocked_by.values.sum
        Totals.new(running + gc + gvl_wait + blocked, running, off_cpu, gc, gvl_wait, blocked,
                   blocked_by.sort_by { |_, ns| -ns }.to_h)
      end
    end
  end
end
