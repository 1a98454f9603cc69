# frozen_string_literal: true

require_relative "helper"
require_relative "datadog_profiling"

# Datadog's profiler reads threads, Ractors and frames through its own copy of stock's private headers.
class DatadogClient < ClientTest
  include DatadogProfiling

  if MN_THREADS
    # It reads the Ractor's scheduler to find that out.
    def test_it_declines_mn_threads_as_on_stock
      assert_includes Datadog::Profiling.unsupported_reason, "RUBY_MN_THREADS=1. This is not yet supported"
    end
  else
    def test_samples_show_what_each_thread_did
      assert_nil Datadog::Profiling.unsupported_reason

      samples = profile { [named_thread("busy") { planted_work }, named_thread("idle") { sleep 1 }].each(&:join) }
      busy, idle = %w[busy idle].map { |name| samples.select { |sample| sample.labels["thread name"] == name } }

      assert_operator cpu_time(busy, "planted_work"), :>, 0
      assert_includes idle.flat_map(&:functions), "sleep"
      refute_includes idle.flat_map(&:functions), "planted_work"
      assert_nil defined?(VMScope)
    end
  end

  private

  def planted_work = spin(1.5)

  def cpu_time(samples, function)
    samples.select { |sample| sample.functions.include?(function) }.sum { |sample| sample.amounts.fetch("cpu-time") }
  end
end
