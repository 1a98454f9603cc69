# frozen_string_literal: true

# A job of Sidekiq's own, which only computes.
class PercentilesJob
  include Sidekiq::Job

  def perform(rounds, _customer) = rounds.times { Ledger.percentiles }
end
