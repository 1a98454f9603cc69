# frozen_string_literal: true

module VMScope
  class Report
    # The spans of one name.
    class SpanGroup
      # From the quickest to the slowest.
      attr_reader :spans

      def self.all(spans) = spans.group_by(&:name).values.map { |named| new(named) }

      def initialize(spans)
        @spans = spans.sort_by!(&:wall)
      end

      def name = @spans.fetch(0).name

      # By nearest rank.
      def percentile(percent) = @spans.fetch((@spans.size * percent).ceildiv(100) - 1).wall

      # Those at or above the 99th percentile, and those at least half as long as the slowest.
      def slow
        least = [percentile(100) / 2, percentile(99)].min
        @spans.drop(@spans.bsearch_index { |span| span.wall >= least } || 0)
      end

      def slow_mean = slow.then { |spans| spans.sum(&:wall) / spans.size }
    end
    private_constant :SpanGroup
  end
end
