# frozen_string_literal: true

# What a customer wrote about a product.
class Review < ApplicationRecord
  # A phrase that comes again twice in a row. The backreferences turn off the engine's memoization.
  REPEATED = /(\w[\w ]{9,}).*\1\1/

  belongs_to :product

  def repetitive?
    position = body =~ REPEATED # fault: regexp
    !position.nil?
  end
end
