# frozen_string_literal: true

require_relative "config/environment"
require_relative "../faults/controls"

map("/controls") { run Faults::Controls.new }
map("/") { run Rails.application }
