# frozen_string_literal: true

module Samples
  # The truth: how much CPU time each kind of work took, GC apart. It uses nothing of vmscope's.
  #
  # An M:N thread has no CPU clock of its own. But one thread of a Ractor runs at a time, so the process's
  # time from one entry to the next is that of the first entry's work. A thread that was preempted in a call
  # ends that call on another's account, so with several threads a long call must not be preemptible.
  class Ledger
    def initialize = @entries = []

    # Says that a call of this kind comes next, or nil for none.
    def enter(kind)
      note(Process::CLOCK_PROCESS_CPUTIME_ID, kind) unless @entries.last&.last == kind
    end

    def shares
      steps = @entries.sort_by(&:first).each_cons(2).select { |(_, kind), _| kind }.group_by { |(_, kind), _| kind }
      totals = steps.transform_values { |pairs| total(pairs.map { |(from, _), (to, _)| to - from }) }
      totals.transform_values { |time| time.fdiv(totals.values.sum) }
    end

    private

    def note(clock, kind) = @entries << [Process.clock_gettime(clock, :nanosecond) - GC.total_time, kind]
    def total(times) = times.sum
  end

  # For work that changes every millisecond. Reading a CPU clock is a system call, at which a busy Linux sets the
  # thread aside: so many of them would change what is measured. This times each call by the wall clock instead.
  # The calls of a kind are all alike, so one that took far longer than their median was off the CPU.
  class WallLedger < Ledger
    SLACK_NS = 500_000

    def enter(kind) = note(Process::CLOCK_MONOTONIC, kind)

    private

    def total(times)
      median = times.sort[times.size / 2]
      times.sum { |time| time > (2 * median) + SLACK_NS ? median : time }
    end
  end
end
