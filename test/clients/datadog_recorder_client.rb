# frozen_string_literal: true

require_relative "helper"
require_relative "beside_recorder"
require_relative "datadog_profiling"

# Datadog's profiler beside the recorder. This is apart from datadog_client.rb, which must load none of our library.
class DatadogRecorderClient < ClientTest
  include BesideRecorder
  include DatadogProfiling

  if MN_THREADS
    def test_the_recorder_works_where_the_profiler_declines
      assert_includes Datadog::Profiling.unsupported_reason, "RUBY_MN_THREADS=1"
      assert_dump_is_right { mixed_work }
    end
  else
    def test_beside_the_recorder
      assert_both_are_right do
        samples = profile { named_thread("busy") { mixed_work }.join }.select { _1.labels["thread name"] == "busy" }
        samples.map { |sample| [sample.functions, sample.amounts.fetch("cpu-time")] }
      end
    end
  end
end
