# frozen_string_literal: true

require_relative "helper"
require_relative "faults/tests"

# In a Rails app that serves one request at a time, the first finding names the line of each planted fault.
class RailsClient < ClientTest
  include Faults::Tests

  RECORDINGS = Faults::Tests.record(load: false)

  def recordings = RECORDINGS
end
