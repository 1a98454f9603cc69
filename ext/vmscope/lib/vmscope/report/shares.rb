# frozen_string_literal: true

module VMScope
  class Report
    # Activities, by key, each with the time that went on it.
    class Shares
      attr_reader :keys

      def initialize
        @keys = []
        @times = []
      end

      def add(key, nanoseconds)
        @keys << key
        @times << nanoseconds
      end

      def total = @total ||= @times.sum
      def first = @keys.fetch(0)

      def select
        selected = Shares.new
        @keys.size.times { |index| selected.add(@keys[index], @times[index]) if yield @keys[index] }
        selected
      end

      # Groups the keys by the block's Integer, leaving out those that it gives 0 for. Returns the heaviest groups.
      def heaviest(count, &)
        labels = @keys.map(&)
        totals = Hash.new(0)
        labels.size.times { |index| totals[labels[index]] += @times[index] }
        totals.delete(0)
        groups = totals.keys.max_by(count) { |label| totals[label] }.to_h { |label| [label, Shares.new] }
        labels.size.times { |index| groups[labels[index]]&.add(@keys[index], @times[index]) }
        groups.values
      end
    end
    private_constant :Shares
  end
end
