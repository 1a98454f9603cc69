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
        counts = { "event" => dump.event_count, "thread" => dump.threads.size, "violation" => errors.size }
        io.puts("#{@violated ? "FAILED" : "OK"}: #{VMScope::Output::Notation.counts(counts)}")
      end

      def run(operands)
        status = super
        @violated ? 1 : status
      end
    end
  end
end
