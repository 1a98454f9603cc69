# frozen_string_literal: true

module VMScope
  module Analysis
    # The main causes of lost time in spans, in the order in which a person would look into them.
    class SpanFindings
      MOST = 5
      # The names that are looked at. Victims can outnumber their culprit.
      NAMES = 8
      # A second or third cause is told if it has this share of the spans' time.
      CAUSE_SHARE = Rational(1, 5)
      # A finding is left out if it is small beside the first,
      MAIN_SHARE = Rational(1, 4)
      # unless a span still loses this much to it.
      LONG_NS = 100_000_000

      def initialize(trace, sites)
        @trace = trace
        @sites = sites
      end

      def to_a
        found = @trace.groups_by_slow_mean(NAMES).flat_map { |group| of_group(group) }
        ranked = found.sort_by.with_index { |finding, index| [-rank(finding, found), index] }
        main = ranked.select { |finding| finding.cause.mean >= LONG_NS || beside?(finding, ranked.fetch(0)) }
        ranked.select { |finding| main.include?(finding) || main.any? { victim?(finding, _1) } }.first(MOST)
      end

      private

      def beside?(finding, first)
        finding.cause.mean >= first.cause.mean * MAIN_SHARE && loss(finding) >= loss(first) * MAIN_SHARE
      end

      # What all the spans of a name have in common comes in too, where a few slow ones would hide it.
      def of_group(group)
        slow = findings(group, @trace.slow_breakdown(group), group.slow_count)
        return slow if slow.empty? || 2 * group.slow_ns >= @trace.totals(group).wall_ns

        usual = findings(group, @trace.breakdown(group), group.count)
        slow + usual.select do |finding|
          loss(finding) >= loss(slow.fetch(0)) * MAIN_SHARE && slow.none? { |other| repeats?(finding, other) }
        end
      end

      def repeats?(finding, other) = finding.cause.same_kind?(other.cause) && [nil, other.line].include?(finding.line)

      # A hog can spend most of its time behind others of its kind, so its own cause is told however small.
      def findings(group, breakdown, count)
        totals = breakdown.totals
        causes = Cause.all(Cause::Subject.new(:spans, breakdown, totals, totals.wall_ns, count, group, {}))
        all = causes.map { |cause| Finding.new(@trace, @sites, cause) }
        all.select.with_index do |finding, index|
          index.zero? || finding.cause.ns >= totals.wall_ns * CAUSE_SHARE || victim?(all.fetch(0), finding)
        end
      end

      # A culprit weighs what its victims lose as well, which puts it before them.
      def rank(finding, all) = weight(finding) + all.select { |other| victim?(other, finding) }.sum { weight(_1) }

      def victim?(finding, culprit)
        finding.cause.state == :gvl_wait && culprit.cause.state != :gvl_wait &&
          finding.cause.reason == culprit.cause.reason && (line = culprit.line) &&
          (finding.line ? finding.line == line : finding.by_span == culprit.span)
      end

      # What a span loses counts for more if it happens often, though not so much that many quick spans outweigh a
      # few slow ones.
      def loss(finding) = (Math.log(finding.cause.subject.count) + 1) * finding.cause.mean

      # A symptom counts for less, and one with no line behind it is only that of a busy process.
      def weight(finding)
        return loss(finding) unless finding.cause.symptom?

        loss(finding) / (finding.line ? 2 : 4)
      end
    end
  end
end
