# frozen_string_literal: true

# Support for Rack, Rails, jobs and OpenTelemetry. Each is loaded when it is first used.
module VMScope
  # What the integrations are made of.
  module Integrations
  end
  private_constant :Integrations

  autoload :Jobs, "vmscope/integrations/jobs"
  autoload :Rack, "vmscope/integrations/rack"
end

require "vmscope/integrations/railtie" if defined?(Rails::Railtie)
