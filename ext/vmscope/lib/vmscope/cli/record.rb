# frozen_string_literal: true

require "vmscope/cli/command"
require "vmscope/record"

module VMScope
  module CLI
    # vmscope record. It becomes the command, which so gets the signals and gives the exit status.
    class Record < Command
      DEFAULT_OUTPUT = "vmscope.dump"
      UNITS = { "" => 1, "K" => 1 << 10, "M" => 1 << 20, "G" => 1 << 30 }.freeze
      SIZE = /\A(\d+)([KMG]?)\z/i

      def initialize
        super
        @max_bytes = 16 << 20
      end

      private

      def usage = <<~TEXT
        record [-o FILE] [--max-bytes N] [--signal SIG] -- COMMAND [ARG ...]

        Runs a Ruby command with the timeline on, and leaves a dump when it exits.
        Each other Ruby process that it starts or forks writes FILE with .PID before the extension.
      TEXT

      def options(parser)
        parser.on("-o", "--output FILE", "Write to FILE (#{DEFAULT_OUTPUT}); %p is the pid") { |path| @output = path }
        parser.on("--max-bytes N", SIZE, "Keep the newest N bytes of events (16M)") do |_, number, unit|
          @max_bytes = number.to_i * UNITS.fetch(unit.upcase)
        end
        parser.on("--signal SIG", "Dump on this signal too, such as PROF, and go on") { |name| @signal = name }
      end

      def runs_a_program? = true

      def run(operands)
        program, *arguments = operands
        raise UsageError, "no COMMAND given" unless program

        record = VMScope::Record.new(path: output_path(operands), max_bytes: @max_bytes, signal: @signal)
        try_settings(record)
        # As a pair, a program with no arguments is still not given to a shell.
        exec(record.environment(announce: @output.nil?), _ = [program, program], *arguments)
      rescue SystemCallError => e
        raise Failure.new("cannot run #{program}: #{Output.strerror(e)}", e.is_a?(Errno::ENOENT) ? 127 : 126)
      end

      def output_path(operands)
        name = @output || DEFAULT_OUTPUT
        [nil, *operands].each { |input| Output.new(name, input:) }
        raise UsageError, "the output #{name} is not a file" if name == "-" || (File.exist?(name) && !File.file?(name))

        File.realdirpath(name)
      end

      # Bad settings are refused here, not by each process of the command.
      def try_settings(record)
        Timeline.stop
        record.start_timeline
        Timeline.stop
      rescue ArgumentError, RangeError, NoMemoryError => e
        raise UsageError, e.message
      end
    end
  end
end
