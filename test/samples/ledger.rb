# frozen_string_literal: true

module Samples
  # The truth: how much CPU time each kind of work took, GC apart. It uses nothing of vmscope's.
  #
  # An M:N thread has no CPU clock of its own. But one thread of a Ractor runs at a time, so the process's
  # time from one entry to the next is that of the first entry's work. A thread that was preempted in a call
  # ends that call on another's account, so with several threads a long call must not be preemptible.
  class Ledger
    def initialize = @entries = []
    def now = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID, :nanosecond) - GC.total_time

    # Says that this kind of work comes next, or nil for none. Returns the time.
    def enter(kind)
      time = now
      @entries << [time, kind]
      time
    end

    def shares
      totals = Hash.new(0)
      @entries.sort_by(&:first).each_cons(2) { |(from, kind), (to, _)| totals[kind] += to - from if kind }
      totals.transform_values { |time| time.fdiv(totals.values.sum) }
    end
  end
end
