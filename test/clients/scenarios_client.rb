# frozen_string_literal: true

require_relative "helper"
require_relative "puma_scenario"
require "vmscope"

# With Puma under load, the report names the true cause of slow requests, by file and line.
class ScenariosClient < ClientTest
  def test_a_cpu_bound_endpoint
    assert_blames "cpu", "GET /cart", state: "gvl_wait", cause: "cpu", by_span: "GET /sales"
  end

  # With these the heap never fills and no major run falls due, so each run starts where a buffer is made.
  def test_gc
    env = { "RUBY_GC_OLDMALLOC_LIMIT" => (1 << 40).to_s, "RUBY_GC_OLDMALLOC_LIMIT_MAX" => (1 << 40).to_s,
            **(0..4).to_h { |heap| ["RUBY_GC_HEAP_#{heap}_INIT_SLOTS", heap.zero? ? "5000000" : "200000"] } }
    assert_blames "gc", "GET /cart", env:, state: "gvl_wait", cause: "gc", by_span: "GET /photo"
  end

  # By default those runs make major ones due, and whoever next needs an object starts those. That line is innocent.
  def test_gc_that_others_start
    report = report_on("gc")
    findings = report.to_h.fetch(:findings)
    lines = findings.filter_map { |finding| finding[:location]&.values_at(:path, :line) }

    assert_equal %w[gvl_wait gc], findings.find { _1[:span] == "GET /cart" }&.values_at(:state, :cause), report.to_s
    assert_empty lines - [[PumaScenario::APP, PumaScenario.guilty_line("gc")]], report.to_s
  end

  def test_a_contended_mutex
    assert_blames "mutex", "GET /checkout", state: "blocked", cause: "mutex", by_span: "GET /checkout"
  end

  private

  def report_on(scenario, **)
    dump = VMScope::Dump.load(PumaScenario.record(scenario, path("dump"), **))
    assert_empty VMScope::Check.new(dump).errors
    VMScope::Report.new(dump)
  end

  # The first finding about the victim has to be the right one.
  def assert_blames(scenario, victim, env: {}, **expected)
    report = report_on(scenario, env:)
    finding = report.to_h.fetch(:findings).find { |candidate| candidate[:span] == victim }
    assert_equal expected, finding&.slice(*expected.keys), report.to_s
    assert_includes finding[:text], "shop.rb:#{PumaScenario.guilty_line(scenario)}", report.to_s
  end
end
