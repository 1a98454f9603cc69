# frozen_string_literal: true

require_relative "helper"
require_relative "puma_scenario"
require "vmscope"

# With Puma under load, the report names the true cause of slow requests, by file and line.
class ScenariosClient < ClientTest
  def test_a_cpu_bound_endpoint
    assert_blames "cpu", "GET /cart", state: "gvl_wait", cause: "cpu", by_span: "GET /sales"
  end

  def test_gc
    assert_blames "gc", "GET /cart", state: "gvl_wait", cause: "gc", by_span: "GET /photo"
  end

  def test_a_contended_mutex
    assert_blames "mutex", "GET /checkout", state: "blocked", cause: "mutex", by_span: "GET /checkout"
  end

  private

  # The first finding about the victim has to be the right one.
  def assert_blames(scenario, victim, **expected)
    dump = VMScope::Dump.load(PumaScenario.record(scenario, path("dump")))
    assert_empty VMScope::Check.new(dump).errors

    report = VMScope::Report.new(dump)
    finding = report.to_h.fetch(:findings).find { |candidate| candidate[:span] == victim }
    assert_equal expected, finding&.slice(*expected.keys), report.to_s
    assert_includes finding[:text], "shop.rb:#{PumaScenario.guilty_line(scenario)}", report.to_s
  end
end
