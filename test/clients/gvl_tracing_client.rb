# frozen_string_literal: true

require_relative "helper"
require "gvl-tracing"

# gvl-tracing writes a timeline of each thread's states, for Perfetto.
class GvlTracingClient < ClientTest
  LIFE = /\Astarted( wants_gvl running( gc running)* (waiting|sleeping))+ died\z/

  def test_each_thread_has_a_whole_timeline
    timelines = trace do
      napper = named_thread("napper") { 5.times { sleep 0.01 } }
      collector = named_thread("collector") { GC.start }
      [napper, collector].each(&:join)
    end

    timelines.fetch_values("napper", "collector").each { |states| assert_match LIFE, states.join(" ") }
    assert_equal 5, timelines["napper"].count("sleeping")
    assert_includes timelines["collector"], "gc"
  end

  def test_one_thread_runs_at_a_time
    queue = SizedQueue.new(1)
    trace do
      producers = Array.new(3) { |index| named_thread("producer #{index}") { 100.times { queue << :item } } }
      300.times { queue.pop }
      producers.each(&:join)
    end

    running = Set.new
    events.each do |event|
      next unless event["ph"] == "B"

      %w[started_tracing running gc].include?(event["name"]) ? running << event["tid"] : running.delete(event["tid"])
      assert_operator running.size, :<=, 1, event
    end
    assert_operator events.count { |event| event["name"] == "running" }, :>=, 300
  end

  private

  def events = JSON.load_file(path("trace.json"))

  # The states of each named thread, in order.
  def trace(&)
    GvlTracing.start(path("trace.json"), &)
    states = events.select { |event| event["ph"] == "B" }.group_by { |event| event["tid"] }
    events.select { |event| event["name"] == "thread_name" }.to_h do |event|
      [event.dig("args", "name").split.first, states.fetch(event["tid"], []).map { |state| state["name"] }]
    end
  end
end
