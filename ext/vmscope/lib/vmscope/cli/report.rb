# frozen_string_literal: true

require "vmscope/cli/dump_command"

module VMScope
  module CLI
    # vmscope report
    class Report < DumpCommand
      MANY_STACKS = 15_000

      def initialize
        super
        @limit = 10
        @tree = false
      end

      private

      def usage = <<~TEXT
        report [--json | --html] [--tree] [--limit N] [-o FILE] FILE

        Says where the time went in a dump: the slowest spans, their hottest lines and waits, and who held the GVL.
      TEXT

      def options(parser)
        parser.on("--json", "Write JSON") { choose(:json) }
        parser.on("--html", "Write one page with a timeline, which works offline") { choose(:html) }
        parser.on("--tree", "Add the call tree of each of the slowest spans, to text or JSON") { @tree = true }
        parser.on("--limit N", /\A[1-9]\d{0,8}\z/, "Show N rows of each list (#{@limit})") { |n| @limit = n.to_i }
        super
      end

      def choose(format)
        raise UsageError, "give --json or --html, not both" if @format && @format != format

        @format = format
      end

      def run(operands)
        raise UsageError, "the page has no call tree: give --tree without --html" if @tree && @format == :html

        super
      end

      # Text and JSON run Ruby code for each stack, but not for each event.
      def worth_compiling?(dump) = @format == :html || dump.trace.used_stacks.size > MANY_STACKS

      def write(dump, io)
        report = VMScope::Report.new(dump, limit: @limit, tree: @tree)
        case @format
        when :json then write_json(report, io)
        when :html then Page.write(dump, report, io)
        else io.puts(report.to_s)
        end
      end

      def write_json(report, io)
        require "json"
        io.puts(JSON.pretty_generate(report.to_h))
      end
    end
  end
end
