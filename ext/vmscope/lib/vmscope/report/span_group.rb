# frozen_string_literal: true

module VMScope
  class Report
    # The spans of one name, from the quickest to the slowest.
    class SpanGroup
      attr_reader :name, :spans

      def self.all(outline)
        outline.spans.group_by(&:name_index).values.map { |spans| new(outline.name(spans.fetch(0)), spans) }
      end

      def initialize(name, spans)
        @name = name
        @spans = spans.size == 1 ? spans : spans.sort_by(&:wall)
      end

      # By nearest rank.
      def percentile(percent) = @spans.fetch(((@spans.size * percent) - 1) / 100).wall

      # Those at least half as long as the slowest, unless most of the time of the slowest 1% is in others.
      def slow
        return @spans if @spans.size == 1

        least = percentile(100) / 2
        outliers = @spans.drop(@spans.bsearch_index { |span| span.wall >= least } || 0)
        tail = @spans.last(@spans.size / 100)
        2 * outliers.sum(&:wall) >= tail.sum(&:wall) ? outliers : tail
      end

      def slow_mean = slow.then { |spans| spans.sum(&:wall) / spans.size }
    end
    private_constant :SpanGroup
  end
end
