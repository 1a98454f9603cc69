# frozen_string_literal: true

require "json"

module VMScope
  module Profiler
    # A profile in speedscope's format. Each call path is opened once and lasts for its inclusive time, so the
    # file grows with the call tree, and its order is not that of time. GVL wait and GC are frames of their own.
    class Speedscope
      SCHEMA = "https://www.speedscope.app/file-format-schema.json"
      GVL_WAIT = { name: "(GVL wait)" }.freeze
      GC_TIME = { name: "(GC)" }.freeze
      DEEPER = { name: "(deeper calls)" }.freeze
      # speedscope reads a tree by recursion, and fails on one as deep as Ruby's stack.
      MAX_DEPTH = 1000

      def self.write(result, io) = io.write(JSON.generate(new.describe(result.threads)), "\n")

      def initialize
        @frames = {}
      end

      def describe(threads)
        profiles = threads.map do |thread|
          { type: "evented", name: thread.name, unit: "nanoseconds", startValue: 0, endValue: thread.total_ns,
            events: events(thread) }
        end
        { "$schema": SCHEMA, exporter: "vmscope", activeProfileIndex: 0, shared: { frames: @frames.keys }, profiles: }
      end

      private

      def events(thread)
        @events = []
        @open = []
        @now = 0
        thread.nodes.each { |node| add_node(node) }
        close_to(0)
        @events
      end

      def add_node(node)
        return if node.depth > MAX_DEPTH

        close_to(node.depth)
        return enter(DEEPER, node.inclusive_ns) if node.depth == MAX_DEPTH

        frame = { name: node.entry.name, file: node.entry.path, line: node.entry.line }.compact
        enter(frame, node.exclusive_ns - node.gvl_wait_ns - node.gc_ns)
        { GVL_WAIT => node.gvl_wait_ns, GC_TIME => node.gc_ns }.each do |part, time|
          enter(part, time) if time.positive?
          close_to(node.depth + 1)
        end
      end

      def enter(frame, time)
        @open << (@frames[frame] ||= @frames.size)
        @events << { type: "O", frame: @open.last, at: @now }
        @now += time
      end

      def close_to(depth)
        @events << { type: "C", frame: @open.pop, at: @now } while @open.size > depth
      end
    end
  end
end
