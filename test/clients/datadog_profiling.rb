# frozen_string_literal: true

require_relative "pprof"

# Only the profiler runs, and it has a transport of ours, so nothing leaves the process.
ENV.delete_if { |name, _| name.start_with?("DD_", "OTEL_") }
%w[DD_TRACE_ENABLED DD_TRACE_STARTUP_LOGS DD_INSTRUMENTATION_TELEMETRY_ENABLED DD_REMOTE_CONFIGURATION_ENABLED
   DD_CRASHTRACKING_ENABLED].each { |name| ENV[name] = "false" }
require "datadog"

# Runs Datadog's profiler for a client.
module DatadogProfiling
  # Keeps the profiles, which are compressed.
  Transport = Struct.new(:profiles) do
    def export(flush) = profiles << flush.encoded_profile._native_bytes
  end

  private

  # Returns the samples. The gem drops a profile of less than a second.
  def profile
    transport = Transport.new([])
    Datadog.configure do |settings|
      settings.profiling.enabled = true
      settings.profiling.exporter.transport = transport
    end
    Datadog::Profiling.wait_until_running(timeout_seconds: 60)
    yield
    # Stopping the scheduler exports the profile, for which a shutdown would wait only a second.
    Datadog.send(:components).profiler.send(:scheduler).stop(false, 60)
    Datadog.shutdown!

    refute_empty transport.profiles
    transport.profiles.flat_map do |bytes|
      Pprof.new(output_of("zstd", "--decompress", stdin_data: bytes, binmode: true)).samples
    end
  end
end
