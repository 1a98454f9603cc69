# frozen_string_literal: true

require "optparse"
require "vmscope/error"
require "vmscope/cli/output"

module VMScope
  module CLI
    # A mistake in the command line.
    class UsageError < Error; end

    # An error with an exit status of its own.
    class Failure < Error
      attr_reader :status

      def initialize(message, status)
        super(message)
        @status = status
      end
    end

    # A subcommand. It defines #usage, #options(parser) and #run(operands), which returns the exit status.
    class Command
      def call(argv)
        help = false
        parser = OptionParser.new("Usage: vmscope #{usage}\n", 24)
        parser.base.long.clear # OptionParser's own --help and --version, which exit
        options(parser)
        parser.on("-h", "--help", "Show this help") { help = true }
        operands = parse(parser, argv)
        return run(operands) unless help

        Output.new(nil).write { |io| io.puts(parser.help) }
        0
      end

      private

      def options(_parser) = nil

      # Whether the first operand starts another program's command line, and so ends the options.
      def runs_a_program? = false

      def parse(parser, argv)
        # A file name need not be valid text, which OptionParser's patterns require.
        words = argv.map { |word| word.valid_encoding? ? word : word.b }
        runs_a_program? ? parser.order(words) : parser.permute(words)
      rescue OptionParser::ParseError => e
        raise UsageError, e.message
      end
    end
  end
end
