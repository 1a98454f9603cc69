# frozen_string_literal: true

module VMScope
  module Profiler
    # A profile as text. Each thread has a table of all its methods, the callers of the first few, and its lines.
    class Text
      METHODS_WITH_CALLERS = 10
      CALLERS = 5
      LINES = 30
      METHOD_ROW = "%6s %11s %11s %11s %11s %11s  %s"
      SHORT_ROW = "%6s %11s %11s  %s"
      UNITS = { "s" => 1_000_000_000, "ms" => 1_000_000, "us" => 1000 }.freeze

      def self.write(result, io)
        result.threads.each do |thread|
          io.write("\n") if thread.id > 1
          new(thread, io).write
        end
      end

      def initialize(thread, io)
        @thread = thread
        @io = io
      end

      def write
        say("Thread #{@thread.id} (#{@thread.name}): #{duration(@thread.total_ns)}, " \
            "with #{duration(@thread.gvl_wait_ns)} of GVL wait and #{duration(@thread.gc_ns)} of GC; " \
            "#{duration(@thread.overhead_ns)} of overhead taken out")
        write_methods
        write_callers
        write_lines
      end

      private

      def write_methods
        say("", format(METHOD_ROW, "%", "exclusive", "inclusive", "GVL wait", "GC", "calls", "method"))
        @thread.entries.each do |entry|
          times = [entry.exclusive_ns, entry.inclusive_ns, entry.gvl_wait_ns, entry.gc_ns].map { |ns| duration(ns) }
          say(format(METHOD_ROW, percent(entry.exclusive_ns, @thread.total_ns), *times, entry.calls, title(entry)))
        end
      end

      def write_callers
        @thread.entries.reject { |entry| entry.callers.empty? }.first(METHODS_WITH_CALLERS).each do |entry|
          say("", format(SHORT_ROW, "%", "inclusive", "calls", "callers of #{entry.name}"))
          first_of(entry.callers, CALLERS) do |from|
            short_row(from.inclusive_ns, entry.inclusive_ns, from.calls, title(from.entry))
          end
        end
      end

      def write_lines
        return if @thread.lines.empty?

        say("", format(SHORT_ROW, "%", "exclusive", "hits", "line"))
        first_of(@thread.lines.sort_by { |line| -line.exclusive_ns }, LINES) do |line|
          short_row(line.exclusive_ns, @thread.total_ns, line.hits, "#{line.path}:#{line.line}")
        end
      end

      def first_of(items, limit, &)
        items.first(limit).each(&)
        say(format(SHORT_ROW, "", "", "", "and #{items.size - limit} more")) if items.size > limit
      end

      def short_row(time, whole, *rest) = say(format(SHORT_ROW, percent(time, whole), duration(time), *rest))
      def title(entry) = entry.path ? "#{entry.name}  #{entry.path}:#{entry.line}" : entry.name
      def percent(part, whole) = format("%.1f", whole.zero? ? 0 : (100 * part).fdiv(whole))

      def duration(time)
        unit, size = UNITS.find { |_, least| time >= least }
        size ? "#{format("%.2f", time.fdiv(size))} #{unit}" : "#{time} ns"
      end

      # A name can hold a newline, or an escape sequence for the terminal.
      def say(*lines) = lines.each { |line| @io.write("#{line.gsub(/[[:cntrl:]]/) { |char| char.dump[1...-1] }}\n") }
    end
  end
end
