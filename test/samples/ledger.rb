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
      @entries << [now, kind] unless @entries.last&.last == kind
    end

    def shares
      steps = @entries.sort_by(&:first).each_cons(2).select { |(_, kind), _| kind }.group_by { |(_, kind), _| kind }
      totals = steps.transform_values { |pairs| pairs.sum { |(from, _), (to, _)| to - from } }
      totals.transform_values { |time| time.fdiv(totals.values.sum) }
    end

    private

    def now = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID, :nanosecond) - GC.total_time
  end
end
