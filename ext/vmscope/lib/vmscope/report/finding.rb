# frozen_string_literal: true

module VMScope
  class Report
    # One cause of lost time, with who and which line was most to blame for it.
    class Finding
      # A line, or something that a waker did, is told if it has this share of the time.
      LEAST_SHARE = Rational(1, 20)

      # +shares+ are those of the breakdown that have one state and one cause.
      def initialize(tracks, parts, breakdown, shares)
        @tracks = tracks
        @activities = tracks.activities
        @parts = parts
        @breakdown = breakdown
        @shares = shares
      end

      def ns = @shares.total
      def state = Activities.state(@shares.first).to_s
      def cause = Activities.cause(@shares.first).to_s

      # The +opening+ is a sentence up to its last words, which say what the time went on.
      def to_h(opening, span:, count:, wall_ns:)
        guilty = culprit
        site = site(guilty)
        sentences = ["#{opening} #{doing}", blame(guilty, span), place(site), meanwhile]
        { text: "#{sentences.compact.join(". ")}.", cause:, state:, span:, count:, wall_ns:, ns:,
          by_span: sole_span(guilty), by_thread: @parts.sole_thread(guilty), location: site && location(site) }
      end

      private

      def percent(nanoseconds) = Output::Notation.percent(nanoseconds, ns)

      def doing
        words = Output::Notation.doing(state, cause)
        return words unless state == "gvl_wait"

        { "gc" => "#{words} behind GC", "handoff" => "#{words} as it changed hands" }.fetch(cause, words)
      end

      # The heaviest span or thread, or the heaviest line if many of those share it.
      def culprit
        [*@shares.heaviest(1) { |key| @activities.owner(key) }, site(@shares)].compact.max_by(&:total) || @shares
      end

      # A preemption samples the code that was running, where any other release only follows it.
      def site(shares)
        [shares.select { |key| @activities.let_go(key) == :preempted }, shares].each do |candidates|
          site = candidates.heaviest(1) { |key| @activities.site(key) }.first
          return site if site && site.total >= ns * LEAST_SHARE
        end
        nil
      end

      def location(site) = @tracks.sites[@activities.site(site.first)]

      def sole_span(shares)
        span = @activities.span(shares.first)
        @activities[shares.first].span if shares.keys.all? { |key| @activities.span(key) == span }
      end

      def blame(guilty, span)
        by_span = sole_span(guilty)
        who = Output::Notation.actor(by_span, by_span ? nil : @parts.sole_thread(guilty)) or return
        itself = span && by_span == span
        if (role = role(guilty))
          "For #{percent(guilty.total)} of that time #{role} #{"another " if itself}#{who}"
        elsif !itself
          "Of that time, #{percent(guilty.total)} was #{outside(span, by_span)}in #{who}"
        end
      end

      def outside(span, by_span) = ("outside the span's own code, " if span && !by_span)

      def role(guilty)
        return "the holder was" if state == "gvl_wait"

        "the wait was for" if @activities.waker(guilty.first)
      end

      def place(site)
        return unless site && (location = location(site))

        runner = state == "gvl_wait" ? "The holder" : "It"
        verb = case (let_go = @activities.let_go(site.first))
               when nil then cause == "gc" ? "The GC runs began" : "The wait was"
               when :preempted then "#{runner} was running"
               else "#{runner} ran until it let go for #{let_go}"
               end
        "#{verb} at #{Output::Notation.location(location)} (#{percent(site.total)})"
      end

      def meanwhile
        return unless state == "blocked"

        told = Totals.new(@tracks, @breakdown.waker_windows(@shares)).to_a.first(3).filter_map do |state, cause, time|
          "#{Output::Notation.doing(state.to_s, cause.to_s)} (#{percent(time)})" if time >= ns * LEAST_SHARE
        end
        "Meanwhile the thread that ended the wait was #{told.join(" or ")}" unless told.empty?
      end
    end
    private_constant :Finding
  end
end
