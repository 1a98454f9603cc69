# frozen_string_literal: true

require_relative "../../clients/store/config/application"
require_relative "switch"

# The Railtie is off, so that the switch decides. This records nothing while the timeline is stopped.
VMScope.const_get(:Integrations)::Queries.watch

use Bench::Switch
run Rails.application.initialize!
