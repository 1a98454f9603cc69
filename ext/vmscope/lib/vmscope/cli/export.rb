# frozen_string_literal: true

require "vmscope/cli/dump_command"

module VMScope
  module CLI
    # vmscope export
    class Export < DumpCommand
      private

      def usage = <<~TEXT
        export [-o FILE] FILE

        Converts a dump to Trace Event JSON, which Perfetto and speedscope open.
      TEXT

      def write(dump, io) = VMScope::Export.write(dump, io)
    end
  end
end
