# frozen_string_literal: true

require "vmscope/error"
require "vmscope/profiler_ext"
require "vmscope/profiler/recording"

module VMScope
  # Counts and times every method call.
  module Profiler
    private_constant :Recorder

    # Profiles the block, and the other threads of this Ractor while it runs. Returns a Result.
    def self.profile(lines: false, &block)
      raise ArgumentError, "no block given" unless block

      directory = Dir.pwd
      Recorder.claim { Recording.new(Recorder.record(lines, true, &block)).result(lines:, directory:) }
    end
  end
end
