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
      def empty? = @keys.empty?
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

    # Adds up time by activity number. Taking the sums clears it, at no cost for activities that had none.
    class Tally
      def initialize(activities)
        @keys = activities.keys
        @times = Array.new(@keys.size, 0)
        @touched = []
      end

      def add(number, nanoseconds)
        before = @times[number]
        @touched << number if before.zero?
        @times[number] = before + nanoseconds
      end

      def take
        shares = Shares.new
        @touched.each do |number|
          shares.add(@keys[number], @times[number]) unless number == Activities::UNKNOWN
          @times[number] = 0
        end
        @touched.clear
        shares
      end
    end
    private_constant :Shares, :Tally
  end
end
