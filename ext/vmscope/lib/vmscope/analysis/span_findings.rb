# frozen_string_literal: true

module VMScope
  module Analysis
    # The main causes of lost time in spans, in the order in which a person would look into them.
    class SpanFindings
      MOST = 5
      # Victims can outnumber their culprit, so it is looked for among this many of the slowest names.
      NAMES = 1000
      # A second or third cause is told if it has this share of the spans' time.
      CAUSE_SHARE = Rational(1, 5)
      # A finding is left out if it is small beside the first,
      MAIN_SHARE = Rational(1, 4)
      # unless it is the first about its spans, time off the CPU aside, and each of those still loses this much.
      LONG_NS = 100_000_000
      # One about all the spans of a name needs this share of the weightiest about slow ones.
      USUAL_SHARE = Rational(1, 2)
      # One culprit's victims all tell the same story.
      VICTIMS = 2

      # +totals+ are by group, and +program+ has those of all threads.
      def initialize(trace, sites, totals, program)
        @trace = trace
        @sites = sites
        @totals = totals
        @program = program
      end

      def to_a
        found = in_slow_spans
        found = with_usual(found) unless found.empty?
        ranked = Ranking.new(found.map { |finding| finding.backed_by(found) }).to_a
        told = without_more_victims(Ranking.off_cpu_once(worth_telling(ranked))).first(MOST)
        told.map { |finding| starved?(told) && stretched?(finding.cause) ? finding.blameless : finding }
      end

      private

      # In the slowest names, in those that they blame, and in the next that are slow by their own doing.
      def in_slow_spans
        groups = @trace.groups_by_slow_mean(NAMES)
        found = groups.shift(MOST).flat_map { |group| slow(group) }
        culprits = found.filter_map(&:by_span)
        others = groups.select.with_index { |group, at| culprits.include?(group.name_id) || (at < MOST && own?(group)) }
        found + others.flat_map { |group| slow(group) }
      end

      def slow(group) = findings(group, @trace.slow_breakdown(group), group.slow_count)
      def own?(group) = 2 * @totals[group].turn_ns < @totals[group].wall_ns

      def worth_telling(ranked)
        long = ranked.uniq { [_1.span, _1.cause.reason == :off_cpu] }.select { _1.cause.mean >= LONG_NS }
        main = long | ranked.select { |finding| beside?(finding, ranked.fetch(0)) }
        ranked.select { |finding| main.include?(finding) || main.any? { |other| finding.victim_of?(other) } }
      end

      def without_more_victims(ranked)
        victims = ranked.select { (_1.cause.symptom? || _1.cause.lock?) && _1.by_span }.group_by(&:by_span)
        ranked - victims.values.flat_map { |findings| findings.drop(VICTIMS) }
      end

      # Where the system is most at fault, pauses and holds of the GVL are long through no fault of their lines.
      def starved?(told) = told.first&.cause&.reason == :off_cpu
      def stretched?(cause) = cause.symptom? || cause.state == :gc

      def beside?(finding, first)
        finding.cause.mean >= first.cause.mean * MAIN_SHARE && finding.cause.loss >= first.cause.loss * MAIN_SHARE
      end

      # What all the spans of a name have in common comes in too, where a few slow ones would hide it.
      def with_usual(found)
        least = found.map { |finding| Ranking.weight(finding) }.max.to_f * USUAL_SHARE
        found.group_by { |finding| finding.cause.subject.group }.flat_map do |group, slow|
          added = group ? usual(group, least).reject { told_by?(_1, slow) } : [] #: Array[Finding]
          without(slow, added) + added
        end
      end

      # A breakdown of all the spans is dear, so their totals first have to show that it can have a cause this large.
      def usual(group, least)
        totals = @totals[group]
        own = [totals.running_ns + totals.gc_ns, *totals.blocked_by.except(:event_loop).values].max || 0
        return [] if 2 * group.slow_ns >= totals.wall_ns || Cause.loss(own / group.count, group.count) < least

        findings(group, @trace.breakdown(group), group.count).select { _1.cause.loss >= least && !_1.cause.symptom? }
      end

      # A lesser cause of the slow spans gives way to the same cause in all spans, if that weighs more.
      def told_by?(finding, slow)
        same = slow.select { |other| repeats?(finding, other) }
        same.any? { |other| other.equal?(slow.first) || other.cause.loss >= finding.cause.loss }
      end

      def without(findings, others) = findings.reject { |finding| others.any? { |other| repeats?(finding, other) } }
      def repeats?(finding, other) = finding.cause.same_kind?(other.cause) && [nil, other.line].include?(finding.line)

      def findings(group, breakdown, count)
        totals = breakdown.totals
        causes = Cause.all(Cause::Subject.new(:spans, breakdown, totals, totals.wall_ns, count, group, {}, @program))
        all = causes.map { |cause| Finding.new(@trace, @sites, cause) }
        all.select.with_index do |finding, index|
          time = [finding.cause.ns, finding.cause.mean * count].max
          index.zero? || time >= totals.wall_ns * CAUSE_SHARE || hog?(finding, all.fetch(0))
        end
      end

      # A hog can spend most of its time behind others of its kind, so its own cause is told however small.
      def hog?(finding, first) = first.by_span == finding.span && first.victim_of?(finding)
    end
  end
end
