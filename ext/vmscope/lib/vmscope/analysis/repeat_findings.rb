# frozen_string_literal: true

module VMScope
  module Analysis
    # The N+1s, and other repeated operations, that explain no other finding.
    class RepeatFindings
      MOST = 5
      # They are looked for in this many of the slowest names.
      NAMES = 50

      def initialize(trace, operations)
        @trace = trace
        @operations = operations
      end

      # Those with most time in a span come first.
      def to_a
        return [] unless @trace.operations?

        found = @trace.groups_by_p99(NAMES).flat_map do |group|
          @operations.repeated_in(group).map { |sum| finding(group, sum.to_h) }
        end
        found.max_by(MOST) { |finding| finding[:ns] / finding[:count] }
      end

      private

      def finding(group, operation)
        BareFinding.with(cause: "repeated", state: "operation", scope: "operation", span: group.name,
                         count: group.count, out_of: group.count, wall_ns: @trace.totals(group).wall_ns,
                         ns: operation[:ns] * group.count / operation[:out_of], location: operation[:location],
                         operation:)
      end
    end
  end
end
