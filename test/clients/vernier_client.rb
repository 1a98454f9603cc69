# frozen_string_literal: true

require_relative "helper"
require_relative "beside_recorder"
require "vernier"

# Vernier samples every thread's stack, and marks GVL states, GC pauses and fiber switches.
class VernierClient < ClientTest
  include BesideRecorder

  def test_samples_show_what_each_thread_did
    result = profile_two_threads
    busy, idle = %w[busy idle].map { |name| result.threads.values.find { |thread| thread[:name] == name } }

    assert_includes labels(result, busy), "ClientTest#spin"
    refute_includes labels(result, busy), "Kernel#sleep"
    assert_includes labels(result, idle), "Kernel#sleep"
    refute_includes labels(result, idle), "ClientTest#spin"
    assert_empty ["Thread Running", "Thread Stalled", "Thread Suspended", "Thread exited"] - markers(idle)
    assert_empty %w[busy idle] - JSON.load_file(path("profile.json"))["threads"].map { |thread| thread["name"] }
  end

  def test_markers_show_fiber_switches_and_collections
    result = Vernier.profile do
      fiber = Fiber.new { loop { Fiber.yield } }
      10.times { fiber.resume }
      GC.start
    end

    assert_equal 20, markers(result.main_thread).count("Fiber Switch")
    assert_includes markers(result.main_thread), "GC pause"
  end

  def test_beside_the_recorder
    assert_both_are_right do
      result = Vernier.profile { mixed_work }
      stacks, weights = result.main_thread.fetch_values(:samples, :weights)
      stacks.map { |index| result.stack(index).frames.map(&:label) }.zip(weights)
    end
  end

  private

  def profile_two_threads
    Vernier.profile(out: path("profile.json")) do
      [named_thread("busy") { spin(0.3) }, named_thread("idle") { sleep 0.3 }].each(&:join)
    end
  end

  def markers(thread) = thread[:markers].map { |_, name| name }
  def labels(result, thread) = thread[:samples].uniq.flat_map { |index| result.stack(index).frames.map(&:label) }
end
