# frozen_string_literal: true

# The steps of an order.
class CheckoutController < ApplicationController
  def delivery
    distance = helpers.shortest_round(8)
    logger.info "The round is #{distance} km long"
    render plain: "#{distance} km"
  end

  def gift_card
    card = GiftCard.new(18_000)
    ways = card.ways_to_spend
    code = card.code
    render plain: "#{code} can be spent in #{ways} ways"
  end

  def rates
    render plain: "#{Carrier.rate(Product.first)} cents"
  end
end
