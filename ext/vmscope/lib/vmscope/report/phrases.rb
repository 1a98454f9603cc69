# frozen_string_literal: true

require "vmscope/output/notation"

module VMScope
  # The lines that the text report and the page share.
  module ReportPhrases
    NO_FINDINGS = "No span took any time, and no thread lost much to the GVL, GC or a Mutex."

    class << self
      def window(report)
        window = report[:window]
        dropped = window[:dropped_events]
        ["pid #{report[:process][:pid]}",
         "#{Output::Notation.duration(window[:end_ns] - window[:start_ns])} from #{report[:process][:started_at]}",
         Output::Notation.counts({ "thread" => window[:threads], "span" => window[:spans], "event" => window[:events] }),
         ("#{Output::Notation.plural(dropped, "older event")} dropped" if dropped.positive?)].compact.join(", ")
      end

      def wall(span) = span[:to_ns] - span[:from_ns]

      # A span's parts that are worth a line, as rows of time, state, words and further rows. The last may be all else.
      def rows(span)
        rows = rows_of(span[:parts], span[:name], wall(span) / 200)
        rest = wall(span) - rows.sum { |row| row[:ns] }
        rest > wall(span) / 200 ? [*rows, { ns: rest, state: nil, text: "all else", meanwhile: [] }] : rows
      end

      def span(span, start)
        lead_in = span[:lead_in_ns]
        ["#{Output::Notation.actor(span[:name], span[:thread])} at #{Output::Notation.moment(span[:from_ns], start)}",
         ("#{Output::Notation.duration(lead_in)} of it before the handler" if lead_in * 100 > wall(span)),
         ("only partly in the dump" if span[:partial])].compact.join(", ")
      end

      # A GVL wait's part, as a line in a list of holders.
      def holder(part)
        return "nobody, as it changed hands" if part[:cause] == "handoff"

        who = Output::Notation.actor(part[:span], part[:thread]) or return "another Ractor's GC"
        "#{"GC in " if part[:cause] == "gc"}#{who}#{place(part)}"
      end

      private

      # +within+ is the span that they are parts of, which need not be named again.
      def rows_of(parts, within, least)
        parts.select { |part| part[:ns] > least }.map do |part|
          { ns: part[:ns], state: part[:state], text: part(part, within),
            meanwhile: rows_of(part[:meanwhile], part[:span], part[:ns] / 20) }
        end
      end

      def part(part, within)
        doing = Output::Notation.doing(part[:state], part[:cause])
        return "#{doing}#{culprit(part, within)}#{place(part)}" unless part[:state] == "gvl_wait"

        part[:cause] == "handoff" ? "#{doing} as it changed hands" : "#{doing}, held by #{holder(part)}"
      end

      def place(part)
        location = part[:location] or return
        verb = case part[:let_go]
               when nil then part[:cause] == "gc" ? "started " : ""
               when "preempted" then "preempted "
               else "until it let go for #{part[:let_go]} "
               end
        ", #{verb}at #{Output::Notation.location(location)}"
      end

      def woken?(part) = part[:state] == "blocked" && (!part[:thread].nil? || part[:meanwhile].any?)

      def culprit(part, within)
        who = Output::Notation.actor(part[:span], part[:thread])
        return ", woken by #{who}" if woken?(part)
        return " of another Ractor" if part[:state] == "gc" && !who

        elsewhere(part) if part[:span] != within
      end

      def elsewhere(part)
        return " in #{Output::Notation.actor(part[:span], nil)}" if part[:span]

        " outside the span's own code" if part[:state] == "running"
      end
    end
  end
  private_constant :ReportPhrases
end
