# frozen_string_literal: true

require "vmscope/profiler/calibration"
require "vmscope/profiler/call_tree"
require "vmscope/profiler/correction"
require "vmscope/profiler/result"
require "vmscope/profiler/rows"

module VMScope
  module Profiler
    # The recorder's raw figures, on their way to a Result.
    class Recording
      def initialize(recording)
        methods, threads = recording
        @methods = methods.map { |row| MethodRow.new(row) }
        @threads = threads.map do |thread, timed_ns, nodes, lines|
          [thread, timed_ns, nodes.map { |row| NodeRow.new(row) }, lines.map { |row| LineRow.new(row) }]
        end
      end

      # The caller has claimed the recorder.
      def result(lines:, directory:)
        costs = Calibration.measure(calls: @threads.sum { |_, _, nodes, _| nodes.sum(&:count) }, lines:)
        threads = @threads.each_with_index.map do |(thread, timed_ns, node_rows, line_rows), index|
          correction = Correction.new(costs, @methods, node_rows)
          tree = CallTree.new(node_rows, correction.node_times, @methods)
          total_ns = tree.nodes.fetch(0).inclusive_ns
          ThreadProfile.new(id: index + 1, name: name(thread, index + 1), tree:,
                            overhead_ns: timed_ns + node_rows.sum(&:ns) - total_ns,
                            lines: build_lines(line_rows, correction.line_times(line_rows), total_ns))
        end
        Result.new(threads, lines:, directory:)
      end

      private

      def name(thread, id) = UTF8.name_of(thread.name || (thread == Thread.main ? "main" : "thread #{id}"))

      # Lines and nodes are corrected apart, so the lines could come to more than the total.
      def build_lines(rows, times, total_ns)
        sum = times.sum
        fitted = sum > total_ns ? times.map { |time| time * total_ns / sum } : times
        lines = rows.each_with_index.map { |row, index| Line.new(row.path, row.line, row.count, fitted.fetch(index)) }
        lines.sort_by { |line| [line.path, line.line] }
      end
    end
    private_constant :Recording
  end
end
