# frozen_string_literal: true

module VMScope
  module Analysis
    # Puts findings in the order in which a person would look into them.
    class Ranking
      # Less work means less time off the CPU too. So that time comes before the lines that did the work only if it
      # is this many times as long as the work.
      STARVED = Rational(3, 2)
      WORK = %i[running gc].freeze

      # A symptom counts for less, and one with no line behind it is only that of a busy process.
      def self.weight(finding)
        return finding.cause.loss unless finding.cause.symptom?

        finding.cause.loss / (finding.line ? 2 : 4)
      end

      # Time off the CPU has one cause, the machine, so only the first finding about it is told.
      def self.off_cpu_once(ranked) = ranked - ranked.select { |finding| finding.cause.reason == :off_cpu }.drop(1)

      def initialize(findings)
        @findings = findings
      end

      def to_a = @findings.sort_by.with_index { |finding, index| [-rank(finding), index] }

      private

      def rank(finding)
        own = with_victims(finding)
        work = named_work(finding).map { |other| with_victims(other) }.max if finding.cause.reason == :off_cpu
        return own unless work

        starved?(finding.cause.subject.totals) ? [own, work.next_float].max : [own, work.prev_float].min
      end

      # A culprit weighs what its victims lose as well, which puts it before them.
      def with_victims(finding)
        [finding, *@findings.select { |other| other.victim_of?(finding) }].sum(0.0) { |other| Ranking.weight(other) }
      end

      def named_work(finding)
        @findings.select do |other|
          cause = other.cause
          cause.subject.equal?(finding.cause.subject) && other.line && WORK.include?(cause.state)
        end
      end

      def starved?(totals) = totals.off_cpu_ns >= (totals.running_ns - totals.off_cpu_ns) * STARVED
    end
  end
end
