# frozen_string_literal: true

module VMScope
  module Output
    # Lays out ranges of time on rows, so that none on one row overlap.
    module Rows
      # Yields each item with the first row that is free at its start, so an inner one lies below an outer one.
      def self.each(items)
        busy = [] #: Array[[Integer, Integer]]
        free = [] #: Array[Integer]
        in_order(items).each do |item|
          release(busy, free, item.from)
          row = free.pop || busy.size
          busy.insert(busy.bsearch_index { |to, _| to > item.to } || busy.size, [item.to, row])
          yield item, row
        end
      end

      # +busy+ has the end and the row of each row in use, soonest first. +free+ has the lowest row last.
      def self.release(busy, free, time)
        while (first = busy.first) && first[0] <= time
          busy.shift
          free.insert(free.bsearch_index { |row| row < first[1] } || free.size, first[1])
        end
      end
      private_class_method :release

      # By start, and the longest first.
      def self.in_order(items) = items.sort { |one, other| (one.from - other.from).nonzero? || (other.to - one.to) }
    end
  end
end
