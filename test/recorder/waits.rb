# frozen_string_literal: true

require "monitor"
require "zlib"

# For each way to wait: its reason, a callable that blocks, one that ends the wait, and whether the
# thread that calls the second is the waker.
module Waits
  Wait = Data.define(:name, :reason, :block, :release, :woken)

  class << self
    def all = [*sleeps, *locks, *queues, *others].map { |fields| Wait.new(*fields) }

    private

    def sleeps
      [[:sleep, :sleep, -> { sleep }, :wakeup.to_proc, true],
       [:timed_sleep, :sleep, -> { sleep 1000 }, :wakeup.to_proc, true],
       [:raise, :sleep, -> { sleep_until_raised }, proc { _1.raise(IOError) }, true],
       [:kill, :sleep, -> { sleep }, :kill.to_proc, true]]
    end

    def locks
      mutex = Mutex.new.lock
      monitor = Monitor.new.tap(&:enter)
      guard = Mutex.new
      condvar = ConditionVariable.new
      [[:mutex, :mutex, -> { mutex.synchronize { nil } }, proc { mutex.unlock }, true],
       [:monitor, :mutex, -> { monitor.synchronize { nil } }, proc { monitor.exit }, true],
       [:condvar, :condvar, -> { guard.synchronize { condvar.wait(guard) } }, proc { condvar.signal }, true]]
    end

    def queues
      empty = Queue.new
      full = SizedQueue.new(1) << true
      [[:queue, :queue, -> { empty.pop }, proc { empty << true }, true],
       [:sized_queue, :queue, -> { full.push(true, timeout: 1000) }, proc { full.pop }, true]]
    end

    def others
      reader, writer = IO.pipe
      child = IO.popen("cat", "w")
      [[:read, :io, -> { reader.read(1) }, proc { writer.write(".") }, false],
       [:process, :process, -> { Process.wait(child.pid) }, proc { Process.kill(:KILL, child.pid) }, false],
       [:ractor, :ractor, -> { Ractor.receive }, proc { Ractor.current.send(true) }, true]]
    end

    def sleep_until_raised
      sleep
    rescue IOError
      nil
    end
  end
end
