# frozen_string_literal: true

require "test_helper"
require_relative "trace_model"
require_relative "traffic"

# The trace of seeded traffic, against a plain model and against the same traffic in another form.
class TracePropertyTest < Minitest::Test
  SEEDS = (1..8)

  def test_breakdowns_agree_with_the_model
    SEEDS.each do |seed|
      builder = traffic(seed)
      model = TraceModel.new(builder)
      trace = builder.load.trace
      some = spans(trace).sample(12, random: Random.new(seed))
      { trace.program_breakdown => builder.threads.keys.map { [_1, Traffic::START, trace.end_ns] },
        trace.breakdown(some) => (windows = some.map { [_1.thread, _1.from, _1.to] }),
        trace.breakdown(some).wakers => model.waker_windows(windows) }.each do |breakdown, covered|
        assert_equal model.times(covered), times(trace, breakdown), "seed #{seed}"
        assert_equal model.evidence(covered), evidence(trace, breakdown), "seed #{seed}"
      end
    end
  end

  def test_spans_and_groups_agree_with_the_model
    SEEDS.each do |seed|
      builder = traffic(seed, events: 3000, names: 2)
      expected = TraceModel.new(builder).spans
      trace = builder.load.trace
      groups = expected.group_by(&:name).map { |name, spans| group(name, spans.map { _1.to - _1.from }.sort) }

      assert_equal(expected.map(&:to_a), spans(trace).map { [_1.name, _1.thread, _1.from, _1.to] })
      assert_equal expected.map { _1.to - _1.from }.max(5), trace.slowest_spans(5).map(&:wall)
      assert_equal groups.sort_by { -_1[4] }, trace.groups_by_p99(9).map { _1.deconstruct.drop(1) }, "seed #{seed}"
    end
  end

  def test_a_groups_breakdowns_are_those_of_its_spans
    SEEDS.each do |seed|
      trace = traffic(seed, events: 3000, names: 2, events_from: Traffic::START + 9_000_000).load.trace
      trace.groups_by_slow_mean(2).each do |group|
        { trace.breakdown(group) => spans(trace).select { _1.name == group.name },
          trace.slow_breakdown(group) => trace.slow_spans(group, group.count) }.each do |breakdown, spans|
          assert_equal times(trace, trace.breakdown(spans)), times(trace, breakdown), "seed #{seed}"
          assert_equal trace.breakdown(spans).wakers.totals, breakdown.wakers.totals, "seed #{seed}"
        end
      end
    end
  end

  def test_both_formats_give_the_same_intervals
    SEEDS.each do |seed|
      old, new = [1, 2].map { |version| intervals(traffic(seed, version:).load) }

      assert_operator new.size, :>, 300
      assert_equal old, new, "seed #{seed}"
      assert_equal(new.map { _1[3] }.sort, new.map { _1[3] })
    end
  end

  def test_dropping_events_changes_no_span_and_no_total
    each_cut do |whole, cut, message|
      assert_same_spans outline(whole), outline(cut), message
      assert_equal(*[whole, cut].map { |trace| trace.threads.values.map { trace.totals(_1).to_h } }, message)
      assert_equal whole.program_breakdown.totals.wall_ns, cut.program_breakdown.rows.first.ns, message
    end
  end

  def test_dropping_events_loses_no_sample_no_stack_and_no_pause
    each_cut do |whole, cut, message|
      [{ state: :running }, { state: :gc }, { state: :blocked, sampled: false }].each do |where|
        expected, actual = [whole, cut].map do |trace|
          trace.program_breakdown.rows(by: %i[state cause thread span stack], where:, except: { stack: 0 })
               .map { _1.with(span: trace.name(_1.span), thread: (_1.thread unless _1.state == :blocked)) }
               .group_by { _1.state == :blocked ? [_1.cause, _1.stack] : _1.deconstruct.first(5) }
               .transform_values { |rows| %i[ns count weight ticks].map { |field| rows.sum(&field) } }
        end

        assert_equal expected, actual, "#{message}, #{where}"
      end
      assert_equal whole.gc, cut.gc, message
    end
  end

  def test_dropping_history_too_leaves_the_later_spans_whole
    each_cut(history: true) do |whole, cut, message|
      # The history's start can cut a lead-in.
      clipped = spans(cut).select { _1.from == cut.from_ns }.map { [_1.thread, _1.to] }
      expected, actual = [whole, cut].map do |trace|
        outline(trace).select { |_, thread, _, to| to > cut.from_ns && !clipped.include?([thread, to]) }
      end

      assert_same_spans expected, actual, message
    end
  end

  private

  def traffic(seed, events: 600, **) = Traffic.builder(events:, seed:, threads: 2 + (seed % 4), **)
  def spans(trace) = trace.enum_for(:each_span).to_a
  def intervals(dump) = VMScope::Report::Intervals.enum_for(:each, dump).to_a
  def outline(trace) = spans(trace).map { [_1.name, _1.thread, _1.from, _1.to, _1.open, trace.totals(_1).to_h] }.sort

  def assert_same_spans(expected, actual, message)
    assert_equal expected - actual, actual - expected, message
    assert_equal expected.size, actual.size, message
  end

  def each_cut(history: false)
    SEEDS.each do |seed|
      builder = traffic(seed)
      whole = builder.load.trace
      random = Random.new(seed)
      6.times do
        moments = Array.new(2) { random.rand(Traffic::START..builder.end_ns) }.sort.reverse
        builder.options.update(events_from: moments.first, history_from: (moments.last if history))
        yield whole, builder.load.trace, "seed #{seed}, from #{moments}"
      end
    end
  end

  def times(trace, breakdown)
    rows = breakdown.rows(by: %i[state cause thread span stack]).select { _1.ns.positive? }
    rows.to_h { [[_1.state, _1.cause, _1.thread, trace.name(_1.span), _1.stack], _1.ns] }
  end

  def evidence(trace, breakdown)
    rows = breakdown.rows(by: %i[state thread span stack]).select { _1.ticks.positive? }
    rows.to_h { [[_1.state, _1.thread, trace.name(_1.span), _1.stack], [_1.weight, _1.ticks]] }
  end

  def group(name, walls)
    outliers = walls.select { _1 >= walls.last / 2 }
    tail = walls.last(walls.size / 100)
    slow = 2 * outliers.sum >= tail.sum ? outliers : tail
    [name, walls.size, *[50, 90, 99, 100].map { walls[Rational(walls.size * _1, 100).ceil - 1] }, slow.size, slow.sum]
  end
end
