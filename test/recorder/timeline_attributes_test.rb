# frozen_string_literal: true

require_relative "recorder_test_case"

class TimelineAttributesTest < RecorderTestCase
  SETUP = <<~RUBY.tr("\n", ";")
    require "json"
    def report(dump = take_dump) = VMScope::Report.new(dump, limit: 1000)
    def spans(...) = report(...).to_h[:slowest_spans].sort_by { _1[:from_ns] }.map { _1.values_at(:name, :attributes) }
    def flood(count) = count.times { release_gvl }
  RUBY

  def assert_program(source) = super(SETUP + source)

  def test_values_keep_their_types
    assert_program <<~'RUBY'
      Timeline.start
      given = { text: "é".encode("ISO-8859-1"), word: :a, number: -5, big: 1 << 70, part: 0.25, yes: true, no: false,
                digits: "12", empty: "", none: nil, endless: Float::INFINITY, broken: "\xFF".b }
      assert_equal 7, Timeline.span("import", **given) { 7 }

      expected = { "text" => "é", "word" => "a", "number" => -5, "big" => 1 << 70, "part" => 0.25, "yes" => true, "no" => false,
                   "digits" => "12", "empty" => "", "endless" => "Infinity", "broken" => "\uFFFD" }
      assert_equal [["import", expected]], spans(dump = take_dump)
      assert_equal expected, JSON.parse(JSON.generate(report(dump).to_h)).dig("slowest_spans", 0, "attributes")
      assert_equal [expected], entries(dump, :history, :span).map { _1[:attributes] }
    RUBY
  end

  def test_a_span_goes_by_its_last_name
    assert_program <<~RUBY
      Timeline.start
      Timeline.span("GET", a: 1, b: 2, c: 3) do
        assert Timeline.annotate(name: "GET /x", a: nil)
        Timeline.span("inner") { Timeline.annotate(name: :query, rows: 5) }
        assert_equal [["GET /x", { "b" => 2, "c" => 3 }], ["query", { "rows" => 5 }]], spans, "while it is open"
        Timeline.annotate(name: "GET /cart/:id", b: "two")
        Timeline.annotate(name: nil)
      end
      Timeline.span("next") { nil }

      assert_equal [["GET /cart/:id", { "c" => 3, "b" => "two" }], ["query", { "rows" => 5 }], ["next", {}]], spans(dump = take_dump)
      assert_equal ["GET /cart/:id", "next", "query"], report(dump).to_h[:span_names].map { _1[:name] }.sort
      assert_equal ["GET /cart/:id", "query", "next"], span_names(dump)
    RUBY
  end

  def test_only_the_fibers_own_span_is_changed
    assert_program <<~RUBY
      refute Timeline.annotate(a: 1)
      Timeline.start
      refute Timeline.annotate(a: 1)
      Timeline.span("main") do
        parked = Fiber.new { Timeline.span("fiber") { Fiber.yield; Timeline.annotate(by: "fiber") } }
        parked.resume
        other = blocked_thread { Timeline.span("thread") { sleep } }
        Timeline.annotate(by: "main")
        refute in_thread { Timeline.annotate(by: "stranger") }
        refute Fiber.new { Timeline.annotate(by: "stranger") }.resume
        parked.resume
        other.wakeup.join
      end
      assert_equal [["main", { "by" => "main" }], ["fiber", { "by" => "fiber" }], ["thread", {}]], spans
    RUBY
  end

  def test_a_fiber_that_the_recording_began_in_and_one_too_deep_for_an_id
    assert_program <<~RUBY
      fiber = Fiber.new { Timeline.start; Timeline.span("fiber") { Fiber.yield; Timeline.annotate(by: "fiber") } }
      fiber.resume
      refute Timeline.annotate(by: "root")
      fiber.resume

      def nested(depth, &) = depth.zero? ? yield : Fiber.new { nested(depth - 1, &) }.resume
      Timeline.span("root") do
        nested(40) { refute Timeline.annotate(by: "deep") }
      end
      assert_equal [["fiber", { "by" => "fiber" }], ["root", {}]], spans
    RUBY
  end

  def test_a_span_of_an_earlier_recording_is_not_current
    assert_program <<~RUBY
      Timeline.start
      Timeline.span("old") do
        Timeline.stop
        Timeline.start
        refute Timeline.annotate(name: "new")
      end
      assert_empty spans
    RUBY
  end

  def test_they_outlive_the_events
    assert_program <<~RUBY
      Timeline.start(max_bytes: 256 << 10)
      Timeline.span("a") { Timeline.annotate(name: "before", id: 1) }
      Timeline.span("b") { Timeline.annotate(name: "across", id: 2); flood(20_000) }
      dump = take_dump
      assert_empty events(dump, :span_begin)
      assert_equal [["before", { "id" => 1 }], ["across", { "id" => 2 }]], spans(dump)
    RUBY
  end

  def test_a_wrong_value_changes_nothing
    assert_program <<~RUBY
      2.times do
        error = assert_raises(TypeError) { Timeline.span("x", user: Object.new) { flunk } }
        assert_match(/the attribute user must be a String, .* not Object/, error.message)
        assert_raises(TypeError) { Timeline.annotate("key" => 1) }
        assert_raises(ArgumentError) { Timeline.span("x", name: "y") { flunk } }
        assert_raises(ArgumentError) { Timeline.span("x", { a: 1 }) { flunk } }
        assert_raises(ArgumentError) { Timeline.annotate("name") }
        Timeline.start
      end
      Timeline.span("kept", a: 1) { assert_raises(TypeError) { Timeline.annotate(name: "lost", a: 2, b: []) } }
      assert_equal [["kept", { "a" => 1 }]], spans
    RUBY
  end

  def test_limits
    assert_program <<~RUBY
      Timeline.start(max_bytes: 64 << 10)
      long = "v" * 500
      100.times { Timeline.span("n" * 500, ("k" * 100).to_sym => long, b: long, c: long, d: 1) { nil } }
      assert_equal [["n" * 256, { "k" * 64 => "v" * 126, "b" => "v" * 126, "d" => 1 }]], spans.reject { _1.first == "(name lost)" }.uniq
    RUBY
  end

  def test_they_stay_text_in_a_report_and_an_export
    assert_program <<~'RUBY'
      require "stringio"
      Timeline.start
      Timeline.span("x", "a\e[2J": "</script>\e[2J\n", status: 200) { sleep 0.001 }
      dump = take_dump
      assert_includes report(dump).to_s, 'with a\e[2J="</script>\e[2J\n" status=200'

      VMScope::Export.write(dump, export = StringIO.new)
      span = JSON.parse(export.string)["traceEvents"].find { _1["cat"] == "span" }
      assert_equal({ "a\e[2J" => "</script>\e[2J\n", "status" => 200 }, span.dig("args", "attributes"))
    RUBY
  end
end
