# frozen_string_literal: true

module VMScope
  class Report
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
    private_constant :Tally
  end
end
