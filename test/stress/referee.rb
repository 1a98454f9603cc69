# frozen_string_literal: true

require "-ext-/thread/event_recording"

module Stress
  Log = ThreadEvents::Log

  # Feeds every GVL event of the process to one validator, and keeps none of them.
  class Referee
    def initialize
      @validator = ThreadEvents::Validator.new
      @lock = Mutex.new
      Log.start(Thread.list - [Thread.current])
    end

    def drain = @lock.synchronize { @validator.feed(Log.drain) }
    def events = drain.event_count
    def errors = drain.errors

    # Runs the block in a child, whose validator goes on from the parent's. Returns its status.
    def in_child
      # Under the lock, no thread vanishes with entries that it has taken and not yet fed.
      pid = @lock.synchronize { Process.fork }
      return Process.wait2(pid).last if pid

      warn(problems = yield + errors) # warn prints nothing for an empty list
      exit!(problems.empty?)
    end
  end
end
