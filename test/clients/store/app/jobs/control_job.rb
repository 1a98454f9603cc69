# frozen_string_literal: true

require_relative "../../../faults/controls"

# The test's controls in Sidekiq's process.
class ControlJob
  include Sidekiq::Job

  def perform(path) = Faults::Controls.new.call("PATH_INFO" => path)
end
