# frozen_string_literal: true

require "rdoc"
require "rdoc/markdown"

# For the templates.
module ApplicationHelper
  KILOMETRES = Array.new(10) { |from| Array.new(10) { |to| (((from + 1) * (to + 1) * 37) % 50) + 1 } }.freeze

  def price(product) = number_to_currency(product.cents / 100.0)

  def shortest_round(stops)
    ways = (1..stops).to_a.permutation
    ways.map { |way| (1...stops).sum { |leg| KILOMETRES[way[leg - 1]][way[leg]] } }.min # fault: helper
  end

  def markdown(text)
    document = RDoc::Markdown.parse(text) # fault: library
    document.parts.size
  end

  def reading_ease(text)
    Array.new(text.size) { |at| text[at, 120].count("aeiou") }.sum / text.size # lesser fault: library
  end
end
