# frozen_string_literal: true

# A card with a balance.
class GiftCard
  PRICES = (100..1000).step(10).to_a.freeze
  MODULUS = 1_000_000_007

  def initialize(cents) = @cents = cents

  def ways_to_spend
    ways = [1] + Array.new(@cents, 0)
    PRICES.each { |cost| cost.upto(@cents) { ways[_1] = (ways[_1] + ways[_1 - cost]) % MODULUS } } # fault: two_methods
    ways.last
  end

  def code
    (1..650_000).reduce(@cents) { |hash, round| ((hash * 31) + round) % MODULUS } # lesser fault: two_methods
  end
end
