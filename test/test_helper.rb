# frozen_string_literal: true

require "minitest/autorun"
require "open3"
require "rbconfig"

# The top of the repository.
ROOT = File.expand_path("..", __dir__)
