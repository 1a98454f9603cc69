# frozen_string_literal: true

require_relative "helper"
require "gvltools"

# gvltools counts the threads that wait for the GVL, and times their waits.
class GvltoolsClient < ClientTest
  METRICS = [GVLTools::GlobalTimer, GVLTools::LocalTimer, GVLTools::WaitingThreads].freeze

  def setup
    super
    METRICS.each(&:enable)
  end

  def teardown
    METRICS.each(&:disable)
    super
  end

  # Both bounds follow from the order of events, so they hold on a machine of any speed.
  def test_timers_cover_a_wait_and_no_more
    GVLTools::GlobalTimer.reset
    before = now
    seen = nil
    thread = Thread.new { seen = [now, GVLTools::LocalTimer.monotonic_time] }
    created = held_until = now
    loop do
      time = now
      seen ? break : held_until = time
    end
    thread.join
    first_ran, waited = seen

    assert_predicate waited, :positive?
    assert_includes (held_until - created)..(first_ran - before), waited
    assert_operator GVLTools::GlobalTimer.monotonic_time, :>=, waited
  end

  def test_waiting_threads_are_counted_up_and_down
    done = false
    threads = Array.new(4) { Thread.new { Thread.pass until done } }
    counts = Array.new(50) do
      Thread.pass
      GVLTools::WaitingThreads.count
    end
    done = true
    threads.each(&:join)

    assert_equal [4], counts.uniq
    assert_equal 0, GVLTools::WaitingThreads.count
  end
end
