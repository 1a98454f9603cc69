# frozen_string_literal: true

module VMScope
  module Analysis
    # The stacks of a breakdown's running time and waits as a tree. The application's frames are a node each, a run
    # of other frames is one node, and a recursive call is drawn where the line was first called.
    class CallTree
      # A node is left out if it has less than this share of the spans' time.
      LEAST_SHARE = Rational(1, 50)

      # +folded+ is the most frames that the node stands for.
      Node = Struct.new(:entry, :folded, :ns, :blocked_ns, :samples, :occurrences, :children)

      def initialize(trace, frames, breakdown)
        @trace = trace
        @frames = frames
        @least_ns = breakdown.totals.wall_ns * LEAST_SHARE
        @roots = {}
        breakdown.rows(by: %i[state cause], where: { state: %i[running blocked] },
                       except: { cause: Attribution::UNPLACED }).each do |kind|
          add_all(breakdown.rows(by: %i[stack sampled], where: { state: kind.state, cause: kind.cause }))
        end
      end

      # Each node with its depth, before its children. It is flat, as readers of JSON limit how deep that nests.
      def to_a
        listed = [] #: Array[Report::tree_node_h]
        pending = shown(@roots, 0)
        while (node, depth = pending.pop)
          listed << describe(node, depth)
          pending.concat(shown(node.children, depth + 1))
        end
        listed
      end

      private

      def add_all(rows)
        pool = Pool.new(rows)
        rows.each { |row| add(row, pool.time(row)) }
      end

      def add(row, time)
        nodes = @roots
        path(row.stack || 0).each do |entry, folded|
          node = nodes[key(entry)] ||= Node.new(entry, 0, 0, 0, 0, 0, {})
          node.folded = [node.folded, folded].max
          count(node, row, time)
          nodes = node.children
        end
      end

      def count(node, row, time)
        node.ns += time
        node.blocked_ns += time if row.state == :blocked
        node.samples += row.ticks
        node.occurrences += row.count unless row.sampled
      end

      def key(entry) = entry.application ? entry.number : -entry.home

      # The entry of each node from the root down, with the number of frames that it stands for.
      def path(stack)
        entries = @trace.stack(stack).reverse.map { |number| @frames[number] }
        without_recursion(entries.chunk_while { |outer, inner| folds?(outer) && folds?(inner) }.map { fold(_1) })
      end

      def fold(run)
        entry = run.find { _1.useful && _1.library } || run.find(&:useful) || run.fetch(0)
        [entry, entry.gap? ? entry.frame.line : run.size]
      end

      def without_recursion(steps)
        seen = {} #: Hash[Integer, Integer]
        steps.each_with_object([]) do |(entry, folded), path|
          seen.clear if entry.gap?
          at = seen[entry.number] if entry.application
          next path.pop(path.size - at - 1) if at && path.dig(at, 0) == entry

          seen[entry.number] = path.size
          path << [entry, folded]
        end
      end

      def folds?(entry) = !entry.application && !entry.gap?

      # The heaviest last.
      def shown(nodes, depth)
        nodes.values.select { |node| node.ns.positive? && node.ns >= @least_ns }.sort_by(&:ns).map { [_1, depth] }
      end

      def describe(node, depth)
        entry = node.entry
        kind = entry.application ? "application" : "library"
        { depth:, kind: entry.gap? ? "gap" : kind, **entry.to_h, short_path: entry.source.path, gem: entry.source.gem,
          frames: node.folded, ns: node.ns, blocked_ns: node.blocked_ns, samples: node.samples,
          occurrences: node.occurrences }
      end
    end
  end
end
