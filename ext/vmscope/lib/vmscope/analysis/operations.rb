# frozen_string_literal: true

module VMScope
  module Analysis
    # What spans did, such as their queries, added up by text. It finds the one that explains a finding.
    class Operations
      # The slowest spans stand for all that a finding is about.
      SPANS = 200
      # One that is repeated can explain a finding if it has a tenth of the spans' own time, and any other with a third.
      REPEATED_SHARE = Rational(1, 10)
      SLOW_SHARE = Rational(1, 3)

      def initialize(trace, sites)
        @trace = trace
        @sites = sites
      end

      # The heaviest first.
      def of(span) = sums([span]).map(&:to_h)

      # For each finding, an operation or nil. Each is told once, with the first finding that it fits.
      def explaining(findings)
        untold = {} #: Hash[Trace::Group, Array[OperationSum]]
        findings.map do |finding|
          group = own_group(finding) or next
          candidates = untold[group] ||= weighty(group)
          sum = candidates.find { |candidate| fits?(finding, candidate) } or next
          candidates.delete(sum)
          sum.to_h
        end
      end

      private

      # An operation does not answer for the GC, another thread, a busy machine, another fiber or a span within its own.
      def own_group(finding)
        cause = finding.cause
        return if cause.symptom? || cause.state == :gc || cause.reason == :off_cpu || finding.by_span != finding.span

        cause.subject.group if cause.subject.group&.slow_count == cause.subject.count
      end

      def fits?(finding, sum)
        2 * sum.time_in(finding.cause.state) > finding.cause.mean * sum.out_of || finding.names?(sum.line)
      end

      def weighty(group)
        spans = @trace.slow_spans(group, SPANS)
        all = sums(spans)
        return all if all.empty?

        own = @trace.totals(spans)
        all.select { |sum| sum.ns > (own.running_ns + own.blocked_ns) * (sum.repeated? ? REPEATED_SHARE : SLOW_SHARE) }
      end

      def sums(spans)
        by_text = spans.flat_map { |span| @trace.operations(span) }.group_by { |one| [one.kind, one.text] }
        by_text.values.map { |same| OperationSum.new(@sites, same, spans.size) }.sort_by { |sum| -sum.ns }
      end
    end
  end
end
