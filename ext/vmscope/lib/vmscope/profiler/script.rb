# frozen_string_literal: true

require "vmscope/cli/output"
require "vmscope/profiler"

module VMScope
  module Profiler
    # Profiles the main script of this process, to the end of its at_exit handlers.
    class Script
      def initialize(lines:, format:, path:)
        @lines = lines
        @format = format
        @output = CLI::Output.new(path)
        @directory = Dir.pwd
        @stdout = $stdout
        @stderr = $stderr
        @pid = Process.pid
      end

      # To be called before the script is compiled. One that does not compile gets no profile.
      def arm
        Recorder.claim
        TracePoint.new(:script_compiled) do |trace|
          next if trace.eval_script || trace.instruction_sequence.label != "<main>"

          trace.disable
          start
        end.enable
      end

      private

      # A forked child runs the handler too.
      def start
        at_exit { finish(Recording.new(Recorder.stop), $!) if Process.pid == @pid } # rubocop:disable Style/SpecialGlobalVars
        Recorder.start_until_exit(@lines)
      end

      def finish(recording, cause)
        result = recording.result(lines: @lines, directory: @directory)
        $stdout = @stdout
        @output.write { |io| result.write(io, format: @format) }
      rescue Error, IOError => e
        @stderr.puts("vmscope: the profile is lost: #{e.message}")
        exit 1 if cause.nil? || (cause.is_a?(SystemExit) && cause.success?)
      end
    end
    private_constant :Script
  end
end
