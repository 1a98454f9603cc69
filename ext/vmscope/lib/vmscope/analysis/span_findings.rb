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
      # unless it is the first about its spans, and each of those still loses this much.
      LONG_NS = 100_000_000
      # One culprit's victims all tell the same story.
      VICTIMS = 2

      def initialize(trace, sites)
        @trace = trace
        @sites = sites
      end

      def to_a
        found = @trace.groups_by_slow_mean(NAMES).flat_map { |group| of_group(group) }
        ranked = Ranking.new(found).to_a
        told = without_more_victims(worth_telling(ranked)).first(MOST)
        starved?(told) ? told.map { |finding| stretched?(finding.cause) ? finding.blameless : finding } : told
      end

      private

      def worth_telling(ranked)
        long = ranked.uniq(&:span).select { |finding| finding.cause.mean >= LONG_NS }
        main = long | ranked.select { |finding| beside?(finding, ranked.fetch(0)) }
        ranked.select { |finding| main.include?(finding) || main.any? { |other| finding.victim_of?(other) } }
      end

      def without_more_victims(ranked)
        victims = ranked.select { |finding| finding.cause.symptom? && finding.by_span }.group_by(&:by_span)
        ranked - victims.values.flat_map { |findings| findings.drop(VICTIMS) }
      end

      # Where the system is most at fault, pauses and holds of the GVL are long through no fault of their lines.
      def starved?(told) = told.first&.cause&.reason == :off_cpu
      def stretched?(cause) = cause.symptom? || cause.state == :gc

      def beside?(finding, first)
        finding.cause.mean >= first.cause.mean * MAIN_SHARE && finding.cause.loss >= first.cause.loss * MAIN_SHARE
      end

      # What all the spans of a name have in common comes in too, where a few slow ones would hide it.
      def of_group(group)
        slow = findings(group, @trace.slow_breakdown(group), group.slow_count)
        return slow if slow.empty? || 2 * group.slow_ns >= @trace.totals(group).wall_ns

        least = slow.fetch(0).cause.loss * MAIN_SHARE
        usual = findings(group, @trace.breakdown(group), group.count).select { |finding| finding.cause.loss >= least }
        added = without(usual, slow)
        without(slow, added) + added
      end

      def without(findings, others) = findings.reject { |finding| others.any? { |other| repeats?(finding, other) } }
      def repeats?(finding, other) = finding.cause.same_kind?(other.cause) && [nil, other.line].include?(finding.line)

      # A hog can spend most of its time behind others of its kind, so its own cause is told however small.
      def findings(group, breakdown, count)
        totals = breakdown.totals
        causes = Cause.all(Cause::Subject.new(:spans, breakdown, totals, totals.wall_ns, count, group, {}))
        all = causes.map { |cause| Finding.new(@trace, @sites, cause) }
        all.select.with_index do |finding, index|
          index.zero? || finding.cause.ns >= totals.wall_ns * CAUSE_SHARE || all.fetch(0).victim_of?(finding)
        end
      end
    end
  end
end
