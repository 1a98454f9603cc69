# frozen_string_literal: true

require_relative "config/application"
require_relative "../faults/controls"

Rails.application.initialize!

map("/controls") { run Faults::Controls.new }
map("/") { run Rails.application }
