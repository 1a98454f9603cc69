# frozen_string_literal: true

# An Active Job with a slow query.
class RecommendationJob < ActiveJob::Base
  def perform(product_id, _customer) = Product.find(product_id).bought_together
end
