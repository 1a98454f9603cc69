# frozen_string_literal: true

require "vmscope/error"
require "vmscope/whole_file"

module VMScope
  module CLI
    # Where a subcommand writes: standard output for nil or "-", or else a file, which is replaced whole or not at all.
    class Output
      # The system's words, without Ruby's function and path.
      def self.strerror(error) = SystemCallError.new(_ = nil, error.errno).message

      # Refuses a bad path at once, before any work is done. It is safe to change directory afterwards.
      def initialize(path, input: nil)
        @name = name = path == "-" ? nil : path
        @path = name && reporting_failure { resolve(name, input) }
      end

      def write(&)
        path = @path
        reporting_failure do
          next to_stdout(&) unless path

          # A device or a pipe cannot be replaced.
          File.exist?(path) && !File.file?(path) ? File.open(path, "wb", &) : WholeFile.replace(path, &)
        end
      rescue Errno::EPIPE
        raise SignalException, "PIPE" # Ruby then ends by that signal and says nothing, as other filters do
      end

      private

      def resolve(name, input)
        raise UsageError, "the output #{name} is the input" if input && File.identical?(name, input)
        raise Errno::EISDIR if File.directory?(name)
        return File.absolute_path(name) if File.exist?(name) && !File.file?(name)

        File.realdirpath(name).tap { |path| raise Errno::EACCES unless File.writable?(File.dirname(path)) }
      end

      def to_stdout
        yield $stdout
        $stdout.flush
      end

      def reporting_failure
        yield
      rescue Errno::EPIPE
        raise
      rescue SystemCallError => e
        raise Error, "cannot write #{@name || "to standard output"}: #{Output.strerror(e)}"
      end
    end
  end
end
