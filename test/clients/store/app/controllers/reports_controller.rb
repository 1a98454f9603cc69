# frozen_string_literal: true

# The back office.
class ReportsController < ApplicationController
  def balance = render(plain: "#{Ledger.balance(years: 10)} cents")
  def percentiles = render(plain: Ledger.percentiles.inspect)

  def spam
    review = Review.new(body: Review.limit(100).pluck(:body).join(" "))
    render plain: review.repetitive? ? "spam" : "fine"
  end
end
