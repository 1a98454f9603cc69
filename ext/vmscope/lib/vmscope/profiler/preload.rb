# frozen_string_literal: true

# `vmscope profile` has Ruby require this before the script. The script and its children do not see the settings.

require "vmscope/profiler/script"

module VMScope
  # Reopened for its private constant.
  module Profiler
    Script.new(lines: ENV.delete("VMSCOPE_PROFILE_LINES") == "true",
               format: ENV.delete("VMSCOPE_PROFILE_FORMAT").to_s.to_sym,
               path: ENV.delete("VMSCOPE_PROFILE_OUTPUT")).arm
  end
end
