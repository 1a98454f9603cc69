# frozen_string_literal: true

require "rbconfig"
require "vmscope/cli/command"

module VMScope
  module CLI
    # vmscope profile. It becomes a Ruby whose main script is SCRIPT, so that $0, DATA, backtraces, signals and
    # the exit status are as without it.
    class Profile < Command
      FORMATS = %w[text html callgrind speedscope].freeze

      def initialize
        super
        @lines = false
        @format = "text"
      end

      private

      def usage = <<~TEXT
        profile [--lines] [--format FORMAT] [-o FILE] SCRIPT [ARG ...]

        Runs a Ruby script, and counts and times every method call in it.
      TEXT

      def options(parser)
        parser.on("--lines", "Count and time each line too") { @lines = true }
        parser.on("--format FORMAT", "#{FORMATS.join(", ")} (text)") do |name|
          raise UsageError, "unknown format #{name.inspect}: use #{FORMATS.join(", ")}" unless FORMATS.include?(name)

          @format = name
        end
        parser.on("-o", "--output FILE", "Write to FILE, not to standard output") { |path| @output = path }
      end

      def runs_a_program? = true

      def run(operands)
        raise UnsupportedError, "profile" unless VMScope.supported?

        script = operands.first or raise UsageError, "no SCRIPT given"
        check_script(script)
        Output.new(@output, input: script)
        settings = { "VMSCOPE_PROFILE_LINES" => @lines.to_s, "VMSCOPE_PROFILE_FORMAT" => @format,
                     "VMSCOPE_PROFILE_OUTPUT" => @output }
        exec(settings, RbConfig.ruby, "-rvmscope/profiler/preload", "--", *operands)
      end

      # It is not opened, as it may be a pipe.
      def check_script(script)
        stat = File.stat(script)
        raise Errno::EISDIR if stat.directory?
        raise Errno::EACCES unless stat.readable?
      rescue SystemCallError => e
        raise Error, "cannot read #{script}: #{Output.strerror(e)}"
      end
    end
  end
end
