# frozen_string_literal: true

require "json"

module VMScope
  module Output
    # Writes the Trace Event format, as it goes. Its times are microseconds from the start of the history.
    class TraceEvents
      CHUNK = 1 << 16

      def initialize(trace, io)
        @dump = dump = trace.dump
        @origin = trace.from_ns
        @io = io
        @tracks = 0
        facts = { ruby: dump.ruby, start_ns: @origin.to_s, dropped_events: dump.dropped_events }
        process = { ph: "M", pid: dump.pid, name: "process_name", args: { name: dump.script } }
        @text = %({"displayTimeUnit":"ns","otherData":#{JSON.generate(facts)},"traceEvents":[\n)
        @text << JSON.generate(process)
      end

      # Returns the number of a new track, which is shown below the earlier ones.
      def track(name)
        @tracks += 1
        { thread_name: { name: }, thread_sort_index: { sort_index: @tracks } }.each do |kind, args|
          add(JSON.generate({ ph: "M", pid: @dump.pid, tid: @tracks, name: kind, args: }))
        end
        @tracks
      end

      # What #slice takes as a label.
      def label(category, name, **args)
        JSON.generate({ cat: category, name:, **(args.compact.empty? ? {} : { args: args.compact }) })[1..-2].to_s
      end

      # A viewer adds ts and dur as Floats, and nests what then overlaps. So a slice ends 0.1 ns
      # early, and as much again for each one that is around it.
      def slice(track, label, from, to, depth = 0)
        tenths = (10 * (to - from)) - depth - 1
        return unless tenths.positive?

        ts = (from - @origin) / 1e3
        add(%({"ph":"X","pid":#{@dump.pid},"tid":#{track},"ts":#{ts},"dur":#{tenths / 1e4},#{label}}))
      end

      def mark(track, label, time)
        add(%({"ph":"i","s":"t","pid":#{@dump.pid},"tid":#{track},"ts":#{(time - @origin) / 1e3},#{label}}))
      end

      def close = @io.write(@text, "\n]}\n")

      private

      def add(event)
        @text << ",\n" << event
        return if @text.bytesize < CHUNK

        @io.write(@text)
        @text = +""
      end
    end
  end
end
