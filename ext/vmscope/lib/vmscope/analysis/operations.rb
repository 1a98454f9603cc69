# frozen_string_literal: true

module VMScope
  module Analysis
    # What spans did, such as their queries, added up by text. It finds the one that explains a finding.
    class Operations
      # The slowest spans stand for all that a finding is about.
      SPANS = 200
      # One that a span does this often explains a finding if it has a tenth of the span's own time,
      REPEATED = 10
      REPEATED_SHARE = Rational(1, 10)
      # and any other if it has a third.
      SLOW_SHARE = Rational(1, 3)

      # +count+ and +ns+ are over +spans+ spans. +stack+ is one at the line that has over half of +ns+, or 0.
      Total = Data.define(:kind, :text, :count, :ns, :spans, :stack)

      def initialize(trace, sites)
        @trace = trace
        @sites = sites
      end

      # The heaviest first.
      def of(span) = totals([span]).map { |total| describe(total) }

      # For each finding, an operation or nil. Each is told once, with the first finding that it fits.
      def explaining(findings)
        untold = {} #: Hash[Trace::Group, Array[Total]]
        findings.map do |finding|
          group = slow_group(finding.cause) or next
          candidates = untold[group] ||= weighty(group)
          total = candidates.find { |candidate| fits?(finding, candidate) } or next
          candidates.delete(total)
          describe(total)
        end
      end

      private

      # Waiting for another thread or for a CPU is no operation's doing.
      def slow_group(cause)
        group = cause.subject.group
        group if group&.slow_count == cause.subject.count && !cause.symptom? && cause.reason != :off_cpu
      end

      # One that is still under way has no stack, and then has to have most of the finding's time.
      def fits?(finding, total)
        return 2 * total.ns > finding.cause.mean * total.spans if total.stack.zero?

        finding.line.nil? || finding.names?(@sites.lines_by_stack[total.stack])
      end

      def weighty(group)
        spans = @trace.slow_spans(group, SPANS)
        all = totals(spans)
        return all if all.empty?

        own = @trace.totals(spans)
        all.select { _1.ns > (own.running_ns + own.blocked_ns) * (repeated?(_1) ? REPEATED_SHARE : SLOW_SHARE) }
      end

      def repeated?(total) = total.count >= REPEATED * total.spans

      def totals(spans)
        by_text = spans.flat_map { |span| @trace.operations(span) }.group_by { |one| [one.kind, one.text] }
        by_text.values.map { |same| total(same, spans.size) }.sort_by { |total| -total.ns }
      end

      def total(same, spans)
        first = same.fetch(0)
        Total.new(first.kind, first.text, same.sum(&:count), time(same), spans, main_stack(same))
      end

      def main_stack(same)
        half = time(same) / 2
        most = same.group_by { |one| @sites.lines_by_stack[one.stack] }.values.find { |at_line| time(at_line) > half }
        most&.max_by(&:ns)&.stack || 0
      end

      def time(operations) = operations.sum(&:ns)

      def describe(total)
        { kind: total.kind, text: total.text, count: total.count, ns: total.ns, spans: total.spans,
          repeated: repeated?(total), location: @sites.of_stack(total.stack) }
      end
    end
  end
end
