# frozen_string_literal: true

require_relative "report_case"

# How samples share out exact time, and how much evidence it takes to name a line.
class EvidenceTest < ReportCase
  def test_the_first_of_two_methods_is_named_and_the_second_is_listed
    report = in_span { |s| [s.run(80, app(1)), s.run(35, app(2)), s.wait(2, :io, app(3))] }

    assert_equal ['"a" took 117 ms, 98% of it running Ruby code. ' \
                  "It was running at app/shop.rb:1 in Shop#m1 (70%, 16 samples)."], report.findings
    assert_equal [[1, 80, 16], [2, 35, 7]], lines_of(span_named(report, "a")[:hottest_lines])
    assert_includes report.to_s, "35.0 ms  30%  running Ruby code, at app/shop.rb:2 in Shop#m2 (7 samples)\n"
  end

  def test_with_more_requests_the_second_is_named_too
    report = story { |s| 3.times { s.span("a") { [s.run(80, app(1)), s.run(35, app(2))] } } }

    assert_includes report.findings[0], "(70%, 48 samples). Next came app/shop.rb:2 in Shop#m2 (30%, 21 samples)."
  end

  def test_samples_that_weigh_more_than_the_pool_are_scaled_down
    report = in_span do |s|
      s.run(8)
      [1, 1, 1, 2].each_with_index { |line, at| s.builder.sample((at + 1) * MS, 1, s.builder.location(app(line))) }
    end

    assert_equal [[1, 6, 3], [nil, 2, 1]], lines_of(span_named(report, "a")[:parts])
  end

  def test_a_shortfall_is_shared_out_only_if_chance_explains_it
    noise, gap = [20, 400].map { |missed| in_span { |s| [s.run(100, app(1)), s.run(missed)] }.to_h }

    assert_equal [[[1, 120, 20]], 0], [lines_of(noise[:hottest_lines]), noise[:running][:unknown_ns]]
    assert_equal [[[1, 100, 20]], 400 * MS], [lines_of(gap[:hottest_lines]), gap[:running][:unknown_ns]]
    assert_match(/running Ruby code\. Line unknown for 80% of it \(20 samples\)\.\z/, gap[:findings][0][:text])
  end

  def test_three_samples_are_too_few_and_four_are_enough
    few, enough = [15, 20].map { |length| in_span { _1.run(length, app(1)) } }

    assert_match(/Line unknown \(only 3 samples\)\.\z/, few.findings[0])
    assert_equal [[["a", "cpu", nil]], [["a", "cpu", 1]]], [verdicts(few), verdicts(enough)]
  end

  def test_a_long_c_call_counts_by_its_ticks
    report = in_span do |s|
      s.run(100)
      s.builder.sample(100 * MS, 1, s.builder.location(c("Array#sort"), app(1)), ticks: 20, first: 95 * MS)
    end

    assert_includes report.findings[0], "app/shop.rb:1 in Shop#m1, inside Array#sort (100%, 20 samples)"
  end

  # Five lines with a fifth each are the hardest case: the risk is 1%, and 500 trials should name 5 at most.
  def test_luck_hardly_ever_names_a_line
    { 5 => 5, 10 => 1, 40 => 0 }.each do |lines, most|
      named = (1..500).count do |seed|
        random = Random.new(seed)
        report = in_span { |s| (2 + (seed % 50)).times { s.run(5, app(1 + random.rand(lines))) } }
        report.to_h[:findings][0].values_at(:location, :method).any?
      end

      assert_operator named, :<=, most, "#{lines} lines"
    end
  end

  def test_a_line_with_most_of_the_time_is_found_among_noise
    (1..100).each do |seed|
      random = Random.new(seed)
      report = in_span { |s| 60.times { s.run(5, app(random.rand < 0.6 ? 99 : 1 + random.rand(20))) } }

      assert_equal [["a", "cpu", 99]], verdicts(report), "seed #{seed}"
    end
  end

  def test_time_that_is_spread_names_no_line_but_may_name_a_method
    spread, method = [nil, "Shop#loop"].map { |label| in_span { |s| 1.upto(20) { s.run(10, app(_1, *label)) } } }

    assert_match(/No line stands out \(40 samples\)\.\z/, spread.findings[0])
    assert_includes spread.to_s, "running Ruby code, spread over many lines (40 samples)"
    assert_match(%r{It was running on several lines of Shop#loop in app/shop.rb \(100%, 40 samples\)},
                 method.findings[0])
    assert_equal [["a", "cpu", nil]], verdicts(method)
  end

  def test_one_long_wait_is_evidence
    assert_equal ['"a" took 100 ms, 90% of it waiting for I/O. ' \
                  "The wait was at app/shop.rb:3 in Shop#m3 (100%, 1 wait)."],
                 in_span { |s| [s.run(10, app(1)), s.wait(90, :io, app(3))] }.findings
  end

  def test_short_waits_are_shared_out_by_their_samples
    report = in_span do |s|
      (([3] * 15) + ([4] * 5)).each { |line| [s.wait(0.5, :io, app(line), weight: 5), 9.times { s.wait(0.5, :io) }] }
      s.wait(10, :io, app(4))
    end

    assert_equal [[3, 75, 15], [4, 35, 5]], lines_of(span_named(report, "a")[:parts])
    assert_equal [["a", "io", 3]], verdicts(report)
    assert_includes report.to_s, "at app/shop.rb:4 in Shop#m4 (1 wait, 5 samples)"
  end

  def test_gc_names_a_line_only_if_enough_runs_began_there
    once = in_span { |s| [s.collect(90, app(1)), 5.times { s.collect(2, app(2 + _1)) }] }
    often = in_span { |s| 10.times { s.collect(10, app(1)) } }
    asked = in_span { |s| s.collect(90, ["<internal:gc>", 39, "GC.start"], app(1)) }

    assert_equal([nil, 1, 1], [once, often, asked].map { verdicts(_1)[0][2] })
    assert_match(%r{The GC runs began at app/shop.rb:1 in Shop#m1 \(100%, 10 GC runs\)}, often.findings[0])
  end

  def test_one_long_run_does_not_hide_the_line_that_began_the_others
    assert_equal [["a", "gc", 2]], verdicts(in_span { |s| [s.collect(60, app(1)), 10.times { s.collect(4, app(2)) }] })
  end

  def test_time_off_the_cpu_is_told_apart_and_names_no_line
    report = in_span { |s| 10.times { s.run(100, app(1), off_cpu: 70) } }

    assert_equal [["a", "off_cpu", nil], ["a", "cpu", 1]], verdicts(report)
    assert_equal '"a" took 1.00 s, 70% of it off the CPU, as the system ran something else.', report.findings[0]
    assert_equal [1000 * MS, 700 * MS], span_named(report, "a")[:time].values_at(:running_ns, :off_cpu_ns)
    assert_equal [[1, 300, 60]], lines_of(report.to_h[:hottest_lines])
  end

  def test_a_few_short_waits_of_a_starved_process_name_no_line
    lines = [0, 15].map do |off_cpu|
      verdicts(in_span { |s| [s.run(20, off_cpu:), 4.times { s.wait(8, :io, app(1)) }] }).assoc("a")
    end

    assert_equal [["a", "io", 1], ["a", "io", nil]], lines
  end

  def test_a_gvl_holder_can_be_off_the_cpu
    report = report_of(1 => :running, 2 => :ready) do |b, at|
      b.samples(0, 100 * MS, 1, b.location(SALES)).off_cpu(100 * MS, 1, 90 * MS)
      at[100, :suspended, 1, :io, 0]
      at[100, :resumed, 2]
    end

    assert_equal [[90, "gvl_wait", "off_cpu"], [10, "gvl_wait", "cpu"]], outline(report.to_h[:gvl_holders])
    assert_equal([nil, 7], report.to_h[:gvl_holders].map { _1.dig(:location, :line) })
  end

  def test_where_a_thread_let_go_is_never_where_it_ran
    [1, 2].product(%i[preempted io]).each do |version, reason|
      report = story(version:) { |s| 10.times { s.span("a") { [s.run(100), s.wait(0, reason, app(3))] } } }

      assert_match(/running Ruby code\. Line unknown\.\z/, report.findings[0])
      refute_includes report.to_s, "shop.rb"
    end
  end

  private

  def in_span = story { |s| s.span("a") { yield s } }
end
