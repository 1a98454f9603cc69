# frozen_string_literal: true

module VMScope
  class Report
    # A dump as stretches of time in which a thread stays in one of ThreadTime's states.
    module Intervals
      # Yields thread_id, state, from_ns, to_ns, detail, location_id and waker_id, in order of to_ns.
      # A thread's intervals are not empty, and leave no gap between its first READY and its end.
      #
      #   state       detail                                 location_id, or 0
      #   :running    why it then let go of the GVL, or nil  where it let go
      #   :gc         :collecting or :stopped                what allocated
      #   :gvl_wait   nil
      #   :blocked    the reason, or :unknown                where it blocked
      #
      # waker_id is the thread that ended a :blocked interval, or nil.
      def self.each(dump, &)
        dump.trace.each_exact_interval(&)
        nil
      end
    end
  end
end
