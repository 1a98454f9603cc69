# frozen_string_literal: true

module VMScope
  module Analysis
    # An exact amount of time, and the samples that share it out.
    class Pool
      # A count of samples strays from its mean by about its square root, and hardly ever by this many times that.
      NOISE = 3

      attr_reader :ns, :samples

      # +rows+ are those of a breakdown. The ones that are not sampled are ignored.
      def initialize(rows)
        sampled = rows.select(&:sampled)
        @ns = sampled.sum(&:ns)
        @weight = sampled.sum(&:weight)
        @samples = sampled.sum(&:ticks)
        @covered = shortfall_is_noise? ? @ns : @weight
      end

      # The time that a row stands for.
      def time(row)
        return row.ns unless row.sampled

        @weight.zero? ? 0 : row.weight * @covered / @weight
      end

      private

      # Samples that weigh more than the pool have a shortfall below zero, and are scaled down.
      def shortfall_is_noise?
        @samples.positive? && @ns - @weight <= NOISE * Math.sqrt(@ns * @weight / @samples)
      end
    end
  end
end
