# frozen_string_literal: true

require "vmscope/output/notation"

module VMScope
  module Output
    # A span's call tree as lines of text.
    module TreeText
      # Deeper nodes are not indented further.
      DEEPEST = 40

      class << self
        def lines(nodes, wall_ns)
          nodes.map do |node|
            "#{Notation.duration(node[:ns]).rjust(12)} #{Notation.percent(node[:ns], wall_ns).rjust(4)}  " \
              "#{" " * [node[:depth], DEEPEST].min}#{label(node)} (#{Notation.evidence(node, "cpu")})"
          end
        end

        private

        def label(node)
          return "#{Notation.plural(node[:frames], "frame")} left out of a deep stack" if node[:kind] == "gap"
          return Notation.frame(node) if node[:kind] == "application"

          more = node[:frames] - 1
          "#{Notation.callee(node)}#{" and up to #{Notation.plural(more, "frame")} more" if more.positive?}"
        end
      end
    end
  end
end
