# frozen_string_literal: true

require "vmscope/output/rows"

module VMScope
  module Output
    # One thread's spans on as few tracks as they need. On a track, spans may only nest, and those of
    # different fibers must not seem to.
    module SpanTracks
      # An outermost span, with itself and each span within it, and their depths.
      Tree = Struct.new(:from, :to, :nodes)

      class << self
        # Returns the spans of each track, with their depths.
        def rows(spans)
          rows = [] #: Array[Array[node]]
          trees = spans.group_by(&:fiber).values.flat_map { |own| trees(own) }
          Rows.each(trees) { |tree, row| (rows[row] ||= []).concat(tree.nodes) }
          rows
        end

        private

        def trees(spans)
          ends = [] #: Array[Integer]
          Rows.in_order(spans).each_with_object([]) do |span, trees|
            ends.pop while ends.last&.<=(span.from)
            ends.clear if ends.last&.<(span.to)
            trees << Tree.new(span.from, span.to, []) if ends.empty?
            trees.last.nodes << [span, ends.size]
            ends << span.to
          end
        end
      end
    end
  end
end
