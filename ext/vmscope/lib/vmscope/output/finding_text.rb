# frozen_string_literal: true

require "vmscope/output/notation"

module VMScope
  module Output
    # A finding in sentences: what took how long and why, who was behind it, and at which line.
    class FindingText
      SPENDERS = { "threads" => "threads", "main_thread" => "the main thread",
                   "awaited_threads" => "the threads that the main thread waited for" }.freeze

      def initialize(finding)
        @finding = finding
        @state = finding[:state]
        @cause = finding[:cause]
      end

      def to_s
        "#{["#{opening} #{Notation.doing(@state, @cause)}", blame, *place, unended, meanwhile].compact.join(". ")}."
      end

      private

      def percent(nanoseconds) = Notation.percent(nanoseconds, @finding[:ns])
      def share(part) = "(#{percent(part[:ns])}, #{Notation.evidence(part, @cause)})"

      def opening
        time = @finding[:ns]
        span = @finding[:span]
        return "#{subject(span)}, #{Notation.percent(time, @finding[:wall_ns])} of it" if span

        "In #{Notation.duration(@finding[:wall_ns])}, #{SPENDERS[@finding[:scope]]} spent #{Notation.duration(time)}"
      end

      def subject(span)
        slow = @finding[:count]
        all = @finding[:out_of] || slow
        took = "took #{Notation.duration(@finding[:wall_ns] / slow)}#{" on average" if slow > 1}"
        return "#{Notation.quote(span)} #{took}" if all == 1

        "#{Notation.quote(span)}: #{which(slow, all)} #{took}"
      end

      def which(slow, all)
        return "the slowest #{"#{Notation.count(slow)} " if slow > 1}of #{Notation.count(all)}" if slow < all

        all == 2 ? "both" : "all #{Notation.count(all)}"
      end

      def blame
        by_span = @finding[:by_span]
        who = Notation.actor(by_span, by_span ? nil : @finding[:by_thread]) or return
        share = percent(@finding[:by_ns])
        return "For #{share} of that time #{role} #{"another " if itself?}#{who}" if role

        "Of that time, #{share} was #{outside}in #{who}" unless itself?
      end

      def itself? = !@finding[:span].nil? && @finding[:by_span] == @finding[:span]
      def outside = ("outside the span's own code, " if @finding[:span] && !@finding[:by_span])

      def role
        return "the holder was" if @state == "gvl_wait"

        "the wait was for" if @finding[:woken]
      end

      def place
        first, *others = @finding[:lines].select { |line| line[:named] }
        return [nowhere] unless first

        ["#{verb} at #{Notation.location(first[:location])} #{share(first)}",
         *others.map { |line| "Next came #{Notation.location(line[:location])} #{share(line)}" }]
      end

      def verb
        return "The GC runs began" if @cause == "gc"

        { "blocked" => "The wait was", "gvl_wait" => "The holder was running" }.fetch(@state, "It was running")
      end

      def nowhere
        return if @finding[:blameless]

        if (method = @finding[:method])
          name = Notation.plain("#{method[:label]} in #{method[:short_path]}")
          return "#{verb} on several lines of #{name} #{share(method)}"
        end

        too_little
      end

      def too_little
        count = @finding[:samples] + @finding[:occurrences]
        return "Line unknown" if count.zero?

        evidence = Notation.evidence(@finding, @cause)
        unknown = @finding[:unknown_ns]
        return "Line unknown for #{percent(unknown)} of it (#{evidence})" if 2 * unknown > @finding[:ns]
        return "Line unknown (only #{evidence})" if count < Notation::SPREAD

        "No line #{holder? ? "is shown to have most of it" : "stands out"} (#{evidence})"
      end

      def holder? = @state == "gvl_wait" && @cause == "cpu"

      def unended
        count = @finding[:still_waiting]
        return if count.zero?

        who = @finding[:count] == 1 ? "It" : "#{Notation.count(count)} of them"
        "#{who} #{count == 1 ? "was" : "were"} still waiting when the dump was taken"
      end

      def meanwhile
        told = @finding[:meanwhile].map { "#{Notation.doing(_1[:state], _1[:cause])} (#{percent(_1[:ns])})" }
        "Meanwhile the thread that ended the wait was #{told.join(" or ")}" unless told.empty?
      end
    end
  end
end
