# frozen_string_literal: true

# It has no fault, and needs the GVL again after each query.
class StockJob
  include Sidekiq::Job

  sidekiq_options retry: false

  def perform(product_ids, _customer) = product_ids.sum { |id| Product.find(id).stock }
end
