# frozen_string_literal: true

module VMScope
  class Report
    # Chooses what the report leads with: the main causes in the slow spans of each name, and then
    # whatever else held up the program as a whole.
    class Findings
      MOST = 5
      # A span's second or third cause is told if it has this share of the span's time.
      SPAN_SHARE = Rational(1, 5)
      # A cause in the whole program is told if its time is this share of the dump's length.
      PROGRAM_SHARE = Rational(1, 20)
      # A finding about spans comes before those if it has this share of the first one's time.
      MAIN_SHARE = Rational(1, 10)

      def initialize(dump, tracks, parts)
        @length = dump.end_ns - dump.start_ns
        @tracks = tracks
        @parts = parts
      end

      def list(groups, program)
        found = groups.max_by(MOST, &:slow_mean).flat_map { |group| in_spans(group) }.max_by(MOST) { mean(_1) }
        main, minor = found.partition { |finding| mean(finding) >= mean(found.fetch(0)) * MAIN_SHARE }
        told = main.map { |finding| gist(finding) }
        main + in_program(program).reject { |finding| told.include?(gist(finding)) } + minor
      end

      private

      def mean(finding) = finding[:ns] / finding[:count]
      def gist(finding) = [finding[:state], finding[:cause], finding[:by_span] || finding[:location]]

      def in_spans(group)
        slow = group.slow
        wall_ns = slow.sum(&:wall)
        causes = causes(Breakdown.of_spans(@tracks, slow))
        (causes.take(1) | causes.select { |cause| cause.ns >= wall_ns * SPAN_SHARE }).map do |cause|
          opening = "#{subject(group, slow.size)}, #{Output::Notation.percent(cause.ns, wall_ns)} of it"
          cause.to_h(opening, span: group.name, count: slow.size, wall_ns:)
        end
      end

      def subject(group, slow)
        all = group.spans.size
        took = "took #{Output::Notation.duration(group.slow_mean)}#{" on average" if slow > 1}"
        return "#{Output::Notation.quote(group.name)} #{took}" if all == 1

        which = slow == all ? "all" : "the slowest #{"#{Output::Notation.count(slow)} " if slow > 1}of"
        "#{Output::Notation.quote(group.name)}: #{which} #{Output::Notation.count(all)} #{took}"
      end

      def in_program(program)
        causes(program).filter_map do |cause|
          next if !contention?(cause) || cause.ns < @length * PROGRAM_SHARE

          opening = "In #{Output::Notation.duration(@length)}, threads spent #{Output::Notation.duration(cause.ns)}"
          cause.to_h(opening, span: nil, count: 1, wall_ns: @length)
        end
      end

      # Outside a span, any other wait may be that of an idle thread.
      def contention?(finding) = %w[gc gvl_wait].include?(finding.state) || finding.cause == "mutex"

      def causes(breakdown)
        kinds = breakdown.shares.heaviest(Activities::KIND_MASK) { |key| key & Activities::KIND_MASK }
        kinds.map { |shares| Finding.new(@tracks, @parts, breakdown, shares) }
      end
    end
    private_constant :Findings
  end
end
