# frozen_string_literal: true

require "vmscope/profiler/result"

module VMScope
  module Profiler
    # Makes one thread's nodes and entries from the recorder's rows, in which a parent comes before its children.
    # Nothing here recurses, as the tree can be as deep as the VM's stack.
    class CallTree
      attr_reader :entries, :nodes

      # There is one exclusive time for each row.
      def initialize(rows, exclusive_times, methods)
        @rows = rows
        @figures = add_inclusive(exclusive_times)
        @sums = Hash.new { |sums, method| sums[method] = [0, 0, 0, 0, 0] }
        @edges = Hash.new { |edges, method| edges[method] = Hash.new { |from, caller| from[caller] = [0, 0] } }
        order = walk
        entries = build_entries(methods)
        @entries = entries.values.sort_by { |entry| [-entry.exclusive_ns, entry.name] }
        @nodes = build_nodes(order, entries)
      end

      private

      # Each row's calls, inclusive, exclusive, GVL wait and GC.
      def add_inclusive(exclusive_times)
        inclusive = exclusive_times.dup
        (@rows.size - 1).downto(0) { |index| inclusive[@rows.fetch(index).parent || next] += inclusive[index] }
        @rows.each_with_index.map do |row, index|
          [row.count, inclusive.fetch(index), exclusive_times.fetch(index), row.gvl_wait_ns, row.gc_ns]
        end
      end

      # Adds each row to its method's sums, depth first, and returns the rows' indexes in that order.
      def walk
        children = @rows.each_index.group_by { |index| @rows.fetch(index).parent }
        active = {} #: Hash[Integer?, true]
        order = [] #: Array[Integer]
        pending = [0]
        while (index = pending.pop)
          next active.delete(method_at(~index)) if index.negative? # the way out of an outermost call

          order << index
          is_outermost = !active.key?(method_at(index))
          active[method_at(index)] = true
          pending << ~index if is_outermost
          add(index, is_outermost)
          pending.concat(children.fetch(index, []).reverse)
        end
        order
      end

      # A recursive call's time is in the outermost call's already.
      def add(index, is_outermost)
        parent = @rows.fetch(index).parent
        calls, inclusive, *rest = @figures.fetch(index)
        figures = [calls, is_outermost ? inclusive : 0, *rest]
        accumulate(@sums[method_at(index)], figures)
        accumulate(@edges[method_at(index)][method_at(parent)], figures) if parent
      end

      def accumulate(sums, figures) = sums.each_index { |column| sums[column] += figures.fetch(column) }
      def method_at(index) = @rows.fetch(index).callee

      def build_entries(methods)
        entries = @sums.to_h { |index, sums| [index, build_entry(index && methods.fetch(index), sums)] }
        entries.each do |method, entry|
          callers = @edges[method].map { |from, (calls, ns)| Caller.new(entries.fetch(from), calls, ns) }
          entry.callers.replace(callers.sort_by { |from| [-from.inclusive_ns, from.name] }).freeze
        end
      end

      def build_entry(method, sums) = Entry.new(method&.name || "(top level)", method&.path, method&.line, sums, [])

      def build_nodes(order, entries)
        by_index = Array.new(@rows.size)
        order.map do |index|
          parent = @rows.fetch(index).parent
          by_index[index] = Node.new(entries.fetch(method_at(index)), parent && by_index[parent], @figures.fetch(index))
        end
      end
    end
    private_constant :CallTree
  end
end
