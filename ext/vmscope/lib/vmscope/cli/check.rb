# frozen_string_literal: true

require "vmscope/cli/dump_command"

module VMScope
  module CLI
    # vmscope check
    class Check < DumpCommand
      private

      def usage = <<~TEXT
        check [-o FILE] FILE

        Validates a dump against the VM's guarantees, lists every violation, and fails if there is one.
      TEXT

      def write(dump, io)
        errors = VMScope::Check.new(dump).errors
        @violated = errors.any?
        errors.each { |error| io.puts(error) }
        io.puts("#{@violated ? "FAILED" : "OK"}: #{dump.event_count} events of #{dump.threads.size} threads, " \
                "#{errors.size} #{errors.one? ? "violation" : "violations"}")
      end

      def run(operands)
        status = super
        @violated ? 1 : status
      end
    end
  end
end
