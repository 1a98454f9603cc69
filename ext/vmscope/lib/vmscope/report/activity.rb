# frozen_string_literal: true

module VMScope
  class Report
    # What a thread's time goes on. +thread+ and +span+ are those of whoever is behind it: the GVL's
    # holder, the waker, or the thread itself. +let_go+ says why a holder let go at +site+.
    Activity = Data.define(:state, :cause, :let_go, :thread, :span, :site)
    private_constant :Activity
  end
end
