# frozen_string_literal: true

require "open3"
require "tmpdir"
require "vmscope"

module Stress
  # Keeps the recorder on during a round, takes dumps as it goes, and gives each to `vmscope check`.
  class Dumper
    COMMAND = File.join(RbConfig::CONFIG["bindir"], "vmscope")
    INTERVAL = 0.7

    def initialize(max_bytes)
      @folder = Dir.mktmpdir
      @paths = []
      @due = Stress.now + INTERVAL
      VMScope::ThreadTime.enable
      VMScope::Timeline.start(max_bytes:)
    end

    def dump_if_due
      return if Stress.now < @due

      dump
      @due = Stress.now + INTERVAL
    end

    def count = @paths.size

    def finish
      dump
      @paths.filter_map do |path|
        output, status = Open3.capture2e(COMMAND, "check", path)
        "#{File.basename(path)} fails `vmscope check`:\n#{output}" unless status.success?
      end
    ensure
      FileUtils.remove_entry(@folder)
    end

    private

    def dump = @paths << VMScope::Timeline.dump(File.join(@folder, "#{count}.dump"))
  end
end
