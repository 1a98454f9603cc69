# frozen_string_literal: true

module VMScope
  class Report
    # A report for a terminal.
    class Text
      STATE_HEADINGS = ["running", "GVL wait", "GC", "blocked"].freeze

      def initialize(report)
        @report = report
      end

      def to_s
        sections = { "Findings" => findings, "Slowest spans" => @report[:slowest_spans].flat_map { span(_1) },
                     "Spans by name" => span_names, "Time waited for the GVL, by holder" => holders,
                     "GC" => gc, "Busiest threads" => threads, "Dump" => facts }
        sections.reject { |_, lines| lines.empty? }
                .map { |title, lines| "#{title}\n#{lines.map { |line| "  #{line}\n" }.join}" }.join("\n")
      end

      private

      def time(nanoseconds) = Output::Notation.duration(nanoseconds)
      def start = @report[:window][:start_ns]
      def states(row) = [row[:running_ns], row[:gvl_wait_ns], row[:gc_ns], row[:blocked_ns]]

      def findings
        return [ReportPhrases::NO_FINDINGS] if @report[:findings].empty?

        @report[:findings].map.with_index(1) { |finding, number| "#{number}. #{finding[:text]}" }
      end

      def span(span)
        wall = ReportPhrases.wall(span)
        ["#{time(wall).rjust(7)}  #{ReportPhrases.span(span, start)}",
         *ReportPhrases.rows(span).flat_map { row(_1, wall) }]
      end

      def row(row, wall)
        ["#{time(row[:ns]).rjust(12)} #{Output::Notation.percent(row[:ns], wall).rjust(4)}  #{row[:text]}",
         *row[:meanwhile].map { |inner| "#{" " * 21}which spent #{time(inner[:ns])} #{inner[:text]}" }]
      end

      def span_names
        table(["count", "p50", "p90", "p99", "max", *STATE_HEADINGS, "name"], @report[:span_names]) do |row|
          [Output::Notation.count(row[:count]), *[row[:p50_ns], row[:p90_ns], row[:p99_ns], row[:max_ns]].map { time(_1) },
           *states(row).map { Output::Notation.percent(_1, row[:wall_ns]) }, Output::Notation.plain(row[:name])]
        end
      end

      def holders
        table(%w[waited holder], @report[:gvl_holders]) { |part| [time(part[:ns]), ReportPhrases.holder(part)] }
      end

      def gc
        gc = @report[:gc]
        return [] if gc[:pauses].zero?

        longest = table(["pause", "at", "run", "paid by"], gc[:longest]) { |pause| pause(pause) }
        ["#{Output::Notation.plural(gc[:runs], "run")} (#{Output::Notation.count(gc[:major_runs])} major) took " \
         "#{time(gc[:pause_ns])} in #{Output::Notation.plural(gc[:pauses], "pause")}. The longest:", *longest]
      end

      def pause(pause)
        place = pause[:location]&.then { |location| ", started at #{Output::Notation.location(location)}" }
        [time(pause[:ns]), Output::Notation.moment(pause[:from_ns], start), pause[:major] ? "major" : "minor",
         "#{Output::Notation.actor(pause[:span], pause[:thread])}#{place}"]
      end

      def threads
        table([*STATE_HEADINGS, "mostly", "thread"], @report[:threads]) do |thread|
          [*states(thread[:time]).map { time(_1) }, thread[:time][:blocked_by].keys.first.to_s,
           Output::Notation.thread({ id: thread[:id], name: thread[:name] }).delete_prefix("thread ")]
        end
      end

      def facts
        process = @report[:process]
        [Output::Notation.plain("#{process[:command]}, on #{process[:ruby]}"), ReportPhrases.window(@report)]
      end

      # The last column is text of any length, and the others are set to the right.
      def table(headings, items, &)
        return [] if items.empty?

        rows = [headings, *items.map(&)]
        widths = rows.transpose.map { |column| column.map(&:size).max }
        rows.map { |row| line(row, widths.take(widths.size - 1)) }
      end

      def line(row, widths) = row.zip(widths).map { |cell, width| cell.rjust(width || 0) }.join("  ")
    end
    private_constant :Text
  end
end
