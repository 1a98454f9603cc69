# frozen_string_literal: true

module VMScope
  # How reports, pages and exports put things. What it returns is one line, and safe on a terminal.
  module ReportWords
    UNITS = { "s" => 1e9, "ms" => 1e6, "µs" => 1e3 }.freeze
    UNPRINTABLE = /[[:cntrl:]\u2028-\u202e\u2066-\u2069]/
    DOING = {
      "preempted" => "giving way", "pass" => "in Thread.pass", "sleep" => "sleeping", "io" => "waiting for I/O",
      "mutex" => "waiting for a Mutex", "queue" => "waiting for a Queue", "join" => "joining a thread",
      "condvar" => "waiting for a ConditionVariable", "process" => "waiting for a process",
      "ractor" => "waiting for a Ractor", "native" => "in native code without the GVL", "exit" => "exiting",
      "running" => "running Ruby code", "gc" => "in GC", "gvl_wait" => "waiting for the GVL"
    }.freeze
    NO_FINDINGS = "No span took any time, and no thread lost much to the GVL, GC or a Mutex."

    class << self
      def plain(text) = text.gsub(UNPRINTABLE) { |character| character.dump[1..-2] }
      def quote(name) = "\"#{plain(name)}\""
      def count(number) = number.to_s.gsub(/\B(?=(?:\d{3})+\z)/, ",")
      def plural(number, noun) = "#{count(number)} #{noun}#{"s" unless number == 1}"
      def percent(part, whole) = "#{whole.zero? ? 0 : Rational(100 * part, whole).round}%"
      def thread(thread) = "thread #{thread[:id]}#{thread[:name]&.then { |name| " #{quote(name)}" }}"
      def doing(state, cause) = DOING.fetch(state == "blocked" ? cause : state, "blocked")

      # To three significant digits.
      def duration(nanoseconds)
        unit, size = UNITS.find { |_, least| nanoseconds >= least * 0.9995 }
        return nanoseconds.zero? ? "0" : "#{nanoseconds} ns" unless size

        value = nanoseconds / size
        format("%<value>.#{[9.995, 99.95].count { |bound| value < bound }}f %<unit>s", value:, unit:)
      end

      def moment(time, start) = format("%.3f s", (time - start) / 1e9)

      def window(report)
        window = report[:window]
        dropped = window[:dropped_events]
        ["pid #{report[:process][:pid]}",
         "#{duration(window[:end_ns] - window[:start_ns])} from #{report[:process][:started_at]}",
         plural(window[:threads], "thread"), plural(window[:spans], "span"), plural(window[:events], "event"),
         ("#{plural(dropped, "older event")} dropped" if dropped.positive?)].compact.join(", ")
      end

      def span(span, start)
        ["#{actor(span[:name], span[:thread])} at #{moment(span[:from_ns], start)}",
         ("#{duration(span[:lead_in_ns])} of it before the handler" if span[:lead_in_ns].positive?),
         ("only partly in the dump" if span[:partial])].compact.join(", ")
      end

      # Who is behind a wait: a span, a thread, both, or nil.
      def actor(span, thread)
        words = [span && quote(span), thread && thread(thread)].compact
        words.join(" on ") unless words.empty?
      end

      def location(location)
        innermost = location[:innermost]
        "#{frame(location)}#{" (inside #{plain(innermost[:label])})" if innermost && !innermost[:label].empty?}"
      end

      # A part's line. +within+ is the span that it is a part of, which need not be named again.
      def part(part, within = nil)
        doing = doing(part[:state], part[:cause])
        return "#{doing}#{culprit(part, within)}#{place(part)}" unless part[:state] == "gvl_wait"

        part[:cause] == "handoff" ? "#{doing} as it changed hands" : "#{doing}, held by #{holder(part)}"
      end

      # A GVL wait's part, as a line in a list of holders.
      def holder(part)
        return "nobody, as it changed hands" if part[:cause] == "handoff"

        who = actor(part[:span], part[:thread]) or return "another Ractor's GC"
        "#{"GC in " if part[:cause] == "gc"}#{who}#{place(part)}"
      end

      private

      def place(part)
        location = part[:location] or return
        verb = case part[:let_go]
               when nil then part[:cause] == "gc" ? "started " : ""
               when "preempted" then "preempted "
               else "until it let go for #{part[:let_go]} "
               end
        ", #{verb}at #{location(location)}"
      end

      def frame(frame)
        line = "#{frame[:path]}:#{frame[:line]}" unless frame[:path].empty?
        plain([line, frame[:label]].compact.reject(&:empty?).join(" in "))
      end

      def culprit(part, within)
        who = actor(part[:span], part[:thread])
        return ", woken by #{who}" if part[:state] == "blocked" && (part[:thread] || part[:meanwhile].any?)
        return " of another Ractor" if part[:state] == "gc" && !who

        " in #{actor(part[:span], nil)}" if part[:span] && part[:span] != within
      end
    end
  end
  private_constant :ReportWords
end
