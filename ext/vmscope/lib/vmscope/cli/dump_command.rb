# frozen_string_literal: true

require "vmscope/cli/command"

module VMScope
  module CLI
    # A subcommand that reads one dump. It defines #write(dump, io).
    class DumpCommand < Command
      private

      def options(parser)
        parser.on("-o", "--output FILE", "Write to FILE, not to standard output") { |path| @output = path }
      end

      def worth_compiling?(_dump) = true

      def run(operands)
        raise UsageError, "expected one FILE, but got #{operands.size}" unless operands.size == 1

        path = operands.fetch(0)
        output = Output.new(@output, input: path)
        dump = Dump.load(path)
        RubyVM::YJIT.enable if defined?(RubyVM::YJIT) && worth_compiling?(dump)
        output.write { |io| write(dump, io) }
        0
      rescue Interrupt
        raise SignalException, "INT" # unlike Interrupt, it prints no backtrace
      end
    end
  end
end
