# frozen_string_literal: true

require_relative "recorder_test_case"

# The timeline has a fixed size, and drops its oldest events.
class TimelineRingTest < RecorderTestCase
  def test_sizes
    assert_program <<~RUBY
      [0, -1, 65_535, (1 << 30) + 1, 1e6, "16M", nil].each do |max_bytes|
        assert_match(/max_bytes must be from 65536/, assert_raises(ArgumentError) { Timeline.start(max_bytes:) }.message)
      end
      refute Timeline.running?
      assert_equal [true, false, true], [Timeline.start(max_bytes: 65_537), Timeline.start, Timeline.running?]
      assert_equal [true, false, false], [Timeline.stop, Timeline.stop, Timeline.running?]
    RUBY
  end

  def test_it_keeps_the_newest_and_counts_the_rest
    assert_program <<~'RUBY'
      GC.disable
      Timeline.start(max_bytes: 64 << 10, sample_interval: nil)
      Timeline.span("long") { 100_000.times { |i| Timeline.span("span #{i}") { nil } } }
      Timeline.stop

      dump = take_dump
      numbers = span_names(dump).map { Integer(_1.delete_prefix("span ")) }
      assert_equal [*numbers.first...100_000], numbers
      assert_equal "long", span_names(dump, :span_end).last
      refute_includes span_names(dump, :span_end).drop(1), nil
      assert_includes 200_002..201_000, dump.dropped_events + dump.event_count # it counts times off the CPU too
      assert_operator dump.start_ns, :<=, events(dump).first.time
    RUBY
  end

  def test_an_event_takes_at_most_16_bytes
    assert_program <<~RUBY
      Timeline.start(max_bytes: 1 << 20)
      queues = [Queue.new << :turn, Queue.new]
      queues.permutation.map { |mine, other| Thread.new { 20_000.times { other << mine.pop } } }.each(&:join)
      dump = take_dump
      assert_operator dump.dropped_events, :>, 0
      assert_operator (1 << 20).fdiv(dump.event_count), :<=, 16
    RUBY
  end

  def test_a_thread_whose_events_were_dropped_keeps_its_state
    assert_program <<~RUBY
      Timeline.start(max_bytes: 64 << 10)
      blocked_thread("idle") { Queue.new.pop }
      named_thread("gone") { nil }.join
      5000.times { release_gvl }
      dump = take_dump
      assert_equal [["idle", :suspended, :queue]], dump.threads.values.select(&:name).map { [_1.name, _1.state, _1.reason] }
      assert_empty events(dump, thread: "idle")
    RUBY
  end

  def test_threads_that_come_and_go
    assert_program <<~'RUBY'
      Timeline.start(max_bytes: 64 << 10)
      3000.times { |i| named_thread("thread #{i}") { nil }.join }
      numbers = take_dump.threads.values.filter_map { _1.name&.delete_prefix("thread ")&.to_i }
      assert_equal [*numbers.first...3000], numbers
      assert_includes 100..1500, numbers.size
    RUBY
  end

  def test_recording_allocates_no_object
    assert_program <<~RUBY
      name = "span"
      fiber = Fiber.new { loop { Fiber.yield } }
      other = Thread.new { Thread.pass while true }
      work = proc { 1000.times { Timeline.span(name) { Thread.pass; fiber.resume } } }
      ThreadTime.enable
      Timeline.start
      counts = Array.new(2) { -GC.stat(:total_allocated_objects) + (work.call && GC.stat(:total_allocated_objects)) }
      other.kill.join
      assert_equal 0, counts.last
    RUBY
  end

  def test_dumps_while_ractors_lap_a_small_ring
    assert_program <<~'RUBY'
      3.times do
        Ractor.new do
          Array.new(2) { Thread.new { loop { VMScope::Timeline.span("span #{rand(99)}") { File.stat(".") } } } }
          sleep
        end
      end
      5.times do
        Timeline.start(max_bytes: 64 << 10)
        sleep 0.02
        assert_operator Array.new(10) { take_dump.event_count }.max, :>, 0
        Timeline.stop
      end
      exit! true
    RUBY
  end
end
