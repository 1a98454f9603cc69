# frozen_string_literal: true

module VMScope
  module Timeline
    # The trap that dumps the timeline on a signal.
    class SignalDump
      def initialize(signal, path)
        @signal = signal
        @path = File.expand_path(path)
        @pid = Process.pid
        @previous = Signal.trap(signal) { dump }
      rescue Errno::EINVAL
        raise ArgumentError, "signal #{signal} cannot be trapped"
      end

      def remove = Signal.trap(@signal, @previous)

      private

      # An error here would be raised in whatever the main thread is doing.
      def dump
        say "wrote #{Timeline.dump(Process.pid == @pid ? @path : DumpPath.with_pid(@path))}"
      rescue Error, SystemCallError, NoMemoryError => e
        say "no dump was written: #{e.message}"
      end

      def say(message)
        STDERR.write("vmscope: #{message}\n") # rubocop:disable Style/GlobalStdStream -- a logger cannot lock in a trap
      rescue IOError, SystemCallError
        nil # the log may be on the same full disk
      end
    end
    private_constant :SignalDump
  end
end
