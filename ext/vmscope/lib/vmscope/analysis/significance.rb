# frozen_string_literal: true

module VMScope
  module Analysis
    # The test that keeps luck from naming a line.
    module Significance
      # If no line has more than a given share, this bounds the chance that any is said to.
      RISK = 0.01

      class << self
        # Whether +hits+ of +count+ samples show that their line has more than +share+. It is an exact binomial
        # test. The line was picked for having the most, out of as many as 1 / share that could have had that
        # share, so the risk is divided among those.
        def above?(hits, count, share)
          return false if share >= 1 || hits <= count * share

          tail(hits, count, share) <= RISK * share
        end

        private

        # The chance of +hits+ or more. Past the mean each term is less than the one before.
        def tail(hits, count, share)
          term = Math.exp(log_choose(count, hits) + (hits * Math.log(share)) + ((count - hits) * Math.log(1 - share)))
          sum = 0.0
          (hits..count).each do |taken|
            sum += term
            term *= (count - taken) * share / ((taken + 1) * (1 - share))
            break if term <= sum * 1e-9
          end
          sum
        end

        def log_choose(count, hits) = log_factorial(count) - log_factorial(hits) - log_factorial(count - hits)
        def log_factorial(number) = Math.lgamma(number + 1)[0]
      end
    end
  end
end
