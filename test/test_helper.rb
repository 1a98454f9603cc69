# frozen_string_literal: true

require "minitest/autorun"
require "open3"
require "rbconfig"

# The top of the repository.
ROOT = File.expand_path("..", __dir__)

# In the background or under nohup these are ignored, and the programs that tests signal would inherit that.
%w[INT HUP].each { |signal| trap(signal, "DEFAULT") }
