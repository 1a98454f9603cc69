# frozen_string_literal: true

# Loaded first by each program that RecorderTest runs.
require "minitest"
require "vmscope"
require "zlib"

Warning[:experimental] = false
Thread.abort_on_exception = true

ThreadTime = VMScope::ThreadTime
Timeline = VMScope::Timeline
MS = 1_000_000

# What such a program can call.
module Program
  include Minitest::Assertions

  Event = Data.define(:time, :kind, :thread, :first, :second)

  attr_writer :assertions

  def assertions = @assertions || 0
  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
  def release_gvl = File.stat(".")

  # The main thread is never M:N.
  def in_thread(&) = Thread.new(&).value

  def named_thread(name)
    Thread.new do
      Thread.current.name = name
      yield
    end
  end

  # Returns the thread once it has blocked.
  def blocked_thread(name = nil, &) = named_thread(name, &).tap { |thread| Thread.pass until thread.stop? }

  def in_child(&) = assert_predicate(Process.wait2(fork(&)).last, :success?)

  def assert_adds_up(time)
    assert_equal time.wall, time.running + time.gc + time.gvl_wait + time.blocked
    assert_equal time.blocked, time.blocked_by.values.sum
    assert_operator time.to_h.values.grep(Integer).min, :>=, 0
    assert_operator time.wall, :<, 1 << 50
    time
  end

  # Every dump that a program reads is checked too.
  def load_dump(path)
    VMScope::Dump.load(path).tap { |dump| assert_empty VMScope::Check.new(dump).errors.first(10) }
  end

  def take_dump = load_dump(Timeline.dump("test.%p.dump"))

  # A thread is given by its name.
  def events(dump, kind = nil, thread: nil)
    all = dump.each_event.map { |*fields| Event.new(*fields) }
    all.select { |event| [nil, event.kind].include?(kind) && [nil, dump.threads[event.thread].name].include?(thread) }
  end

  def span_names(dump, kind = :span_begin) = events(dump, kind).map { |event| dump.span_name(event.first) }

  # The fields of each entry of one kind in a log, with its stack's frames in place of the id.
  def entries(dump, log, kind)
    dump.each_entry(log, kind).map { |*, fields| fields.merge(frames: dump.location(fields.fetch(:stack, 0))) }
  end

  def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond)

  # Calls the block until it has used so much CPU time, which a busy machine does not change.
  def compute(nanoseconds)
    nanoseconds += cpu_time
    100_000.times { yield if block_given? } while cpu_time < nanoseconds
  end
end

singleton_class.include(Program)
