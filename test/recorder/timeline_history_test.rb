# frozen_string_literal: true

require_relative "recorder_test_case"

# What outlives a flood of small events.
class TimelineHistoryTest < RecorderTestCase
  def test_spans_samples_and_long_waits_outlive_each_kind_of_flood
    assert_program <<~RUBY
      def early = compute(50 * MS)
      rows = (1..).each
      [-> { release_gvl }, -> { rows.next }, -> { Timeline.span("tiny") { nil } }].each do |flood|
        Timeline.start(max_bytes: 1 << 20)
        Timeline.span("earlier") { early; sleep 0.01 }
        Timeline.span("brief") { nil }
        from = now
        inside = Timeline.span("long") { 200_000.times { flood.call } && (now - from) }
        to = now
        Timeline.stop

        dump = take_dump
        assert_operator dump.start_ns, :>, from
        spans = entries(dump, :history, :span).to_h { [_1[:name], _1[:length]] }
        assert_equal %w[earlier brief long], spans.keys - ["tiny"]
        assert_includes (inside - (10 * MS))..(to - from), spans["long"]
        assert_includes entries(dump, :history, :sample).flat_map { _1[:frames].map(&:label) }, "Object#early"
        assert_includes entries(dump, :history, :wait).map { _1[:frames]&.first&.label }, "Kernel#sleep"
      end
    RUBY
  end

  # The history fills at a rate, so one second tells how far back a full one reaches.
  def test_the_default_history_has_room_for_30_seconds_of_the_worst_program
    assert_program <<~RUBY
      def nest(depth) = depth.zero? ? sleep(0.001) : Timeline.span("x" * 256) { nest(depth - 1) }
      def history_bytes = File.binread(Timeline.dump("a.dump")).then { |file| file[/\\ahistory(.{5})/mn, 1].bytes }
                              .then { |bytes| bytes.first(bytes.index { _1 < 128 } + 1).each_with_index.sum { |byte, i| (byte & 127) << (7 * i) } }
      def flood(seconds) = (till = now + (seconds * 1e9); (nest(20); GC.start(full_mark: false) if rand(4) == 0) while now < till)
      Timeline.start
      flood(0.5)
      bytes, from = history_bytes, now
      flood(1)
      assert_operator bytes + ((history_bytes - bytes) * 30e9 / (now - from)), :<, (16 << 20) * 9 / 32
    RUBY
  end

  def test_an_open_span_is_there_however_long_ago_it_began
    assert_program <<~RUBY
      Timeline.start(max_bytes: 64 << 10)
      from = now
      blocked_thread { Timeline.span("stuck") { sleep } }
      to = now
      20_000.times { Timeline.span("tiny") { nil } }
      dump = take_dump
      span, *others = entries(dump, :present, :span)
      assert_equal ["stuck", []], [span[:name], others]
      assert_includes from..to, dump.end_ns - span[:length]
    RUBY
  end

  def test_a_span_that_can_never_end_is_withdrawn
    assert_program <<~RUBY
      require "vmscope/rack"
      app = VMScope::Rack.new(proc { [200, {}, ["streamed"].each] })
      in_thread do
        100.times { Fiber.new { Timeline.span("abandoned") { Fiber.yield } }.resume }
        100.times { app.call({ "REQUEST_METHOD" => "GET", "PATH_INFO" => "/never closed" }) }
        kept = Fiber.new { Timeline.span("parked") { Fiber.yield } }.tap(&:resume)
        3.times { GC.start }
        names = entries(take_dump, :present, :span).map { _1[:name] }
        assert_operator names.size, :<, 10
        assert_includes names, "parked"
        kept.resume
      end
    RUBY
  end

  def test_a_continuation_that_comes_back_ends_no_other_span
    assert_program <<~RUBY, "-W0"
      require "continuation"
      Timeline.start
      again = Timeline.span("once") { callcc { _1 } }
      Timeline.span("left") { again.call(nil) } if again
      dump = take_dump
      ended = RUBY_VERSION < "3.4" ? %w[once left] : %w[once] # there, a continuation runs the `ensure` that it leaves
      assert_equal [%w[once left], ended], [span_names(dump), span_names(dump, :span_end)]
    RUBY
  end
end
