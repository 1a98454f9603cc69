# frozen_string_literal: true

require_relative "../../clients/store/config/application"
require_relative "switch"

use Bench::Switch
run Rails.application.initialize!
