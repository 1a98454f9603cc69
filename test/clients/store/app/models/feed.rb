# frozen_string_literal: true

# What price comparison sites fetch, which is kept in memory.
module Feed
  OFFERS = Array.new(40_000) do |id|
    { id:, title: "Nuts & bolts, size #{id}", price: id * 0.37, weight: id / 7.0, tags: ["aisle #{id % 12}"] }
  end.freeze
end
