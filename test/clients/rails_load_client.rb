# frozen_string_literal: true

require_relative "helper"
require_relative "faults/tests"

# The same as rails_client.rb, while other customers ask for pages that have no fault.
class RailsLoadClient < ClientTest
  include Faults::Tests

  RECORDINGS = Faults::Tests.record(load: true)

  def recordings = RECORDINGS
end
