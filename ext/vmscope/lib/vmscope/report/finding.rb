# frozen_string_literal: true

module VMScope
  class Report
    # One cause of lost time, with who and which line was most to blame for it.
    class Finding
      # A line with less than this share of the time is not to blame.
      SITE_SHARE = Rational(1, 20)

      attr_reader :ns, :kind

      # +shares+ are those of the breakdown that have one state and one cause.
      def initialize(parts, breakdown, shares)
        @parts = parts
        @breakdown = breakdown
        @shares = shares
        @ns = Share.total(shares)
        activity = shares.fetch(0).activity
        @kind = [@state = activity.state.to_s, @cause = activity.cause.to_s]
      end

      # The +opening+ is a sentence up to its last words, which say what the time went on.
      def to_h(opening, span:, count:, wall_ns:)
        guilty = culprit
        site = site(guilty)
        site = nil if site && Share.total(site) < ns * SITE_SHARE
        by_span = sole_span(guilty)
        by_thread = @parts.sole_thread(guilty) unless guilty.empty?
        location = @parts.location(site.fetch(0).activity.site) if site
        sentences = ["#{opening} #{doing}", blame(guilty, by_span, by_thread, span), site && place(site), meanwhile]
        { text: "#{sentences.compact.join(". ")}.", cause: @cause, state: @state, span:, count:, wall_ns:, ns:,
          by_span:, by_thread:, location: }
      end

      private

      def doing
        words = ReportWords.doing(@state, @cause)
        return words unless @state == "gvl_wait"

        { "gc" => "#{words} behind GC", "handoff" => "#{words} as it changed hands" }.fetch(@cause, words)
      end

      # The shares of the heaviest span or thread, or of the heaviest line if many of those share it.
      def culprit
        known = @shares.select { |share| share.activity.span || share.activity.thread }
        candidates = [*Share.heaviest(known, 1) { |activity| activity.span || activity.thread }, site(@shares)]
        candidates.compact.max_by { |shares| Share.total(shares) } || []
      end

      # A preemption samples the code that was running. Any other release only follows it.
      def site(shares)
        located = shares.reject { |share| share.activity.site.zero? }
        sampled = located.select { |share| share.activity.let_go == :preempted }
        Share.heaviest(4 * Share.total(sampled) > Share.total(located) ? sampled : located, 1, &:site).first
      end

      def sole_span(shares)
        span = shares.first&.activity&.span
        span if shares.all? { |share| share.activity.span == span }
      end

      def blame(guilty, by_span, by_thread, span)
        who = ReportWords.actor(by_span, by_span ? nil : by_thread) or return
        share = share_of(guilty)
        if @state == "gvl_wait"
          "For #{share} of that time the holder was #{who}"
        elsif guilty.fetch(0).activity.woken?
          "For #{share} of that time it waited for #{who}"
        elsif by_span != span || !span
          "Of that time, #{share} was in #{who}"
        end
      end

      def place(site)
        activity = site.fetch(0).activity
        verb = case activity.let_go
               when nil then @cause == "gc" ? "The GC runs began" : "It blocked"
               when :preempted then "It was preempted"
               else "It ran until it let go for #{activity.let_go}"
               end
        "#{verb} at #{ReportWords.location(@parts.location(activity.site))} (#{share_of(site)})"
      end

      def meanwhile
        shares = @breakdown.meanwhile(@shares).shares
        return if shares.empty?

        kinds = Share.heaviest(shares, 2) { |activity| activity.state == :blocked ? activity.cause : activity.state }
        words = kinds.select { |kind| kind.equal?(kinds.first) || Share.total(kind) * 10 >= Share.total(shares) }.map do |kind|
          activity = kind.fetch(0).activity
          "#{ReportWords.doing(activity.state.to_s, activity.cause.to_s)} (#{share_of(kind)})"
        end
        "Meanwhile the thread that woke it was #{words.join(" or ")}"
      end

      def share_of(shares) = ReportWords.percent(Share.total(shares), ns)
    end
    private_constant :Finding
  end
end
