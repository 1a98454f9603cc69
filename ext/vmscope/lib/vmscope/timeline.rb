# frozen_string_literal: true

require "vmscope/recorder"
require "vmscope/timeline/dump_path"
require "vmscope/timeline/signal_dump"
require "vmscope/whole_file"

module VMScope
  # A flight recorder of fixed size. `span` and `running?` are in recorder/timeline.c.
  module Timeline
    SIZES = ((64 << 10)..(1 << 30))
    private_constant :SIZES

    class << self
      # Returns false, and keeps the recording as it is, if there is one already. A signal still applies.
      def start(max_bytes: 16 << 20, signal: nil, path: "vmscope.%p.dump")
        unless max_bytes.is_a?(Integer) && SIZES.cover?(max_bytes)
          raise ArgumentError, "max_bytes must be from #{SIZES.begin} (64K) to 1G, not #{max_bytes.inspect}"
        end

        trap_signal(signal, path) if signal
        start_recording(max_bytes, [Process.argv0, *ARGV].map { _1.to_s.b }.join(" "))
      end

      # What was recorded can still be dumped, until the next start.
      def stop
        stopped = stop_recording
        remove_trap
        stopped
      end

      # Returns the path, with the pid in place of %p.
      def dump(path)
        name = DumpPath.expand(path)
        raise Error, "cannot dump to #{name}: it is not a file" if File.exist?(name) && !File.file?(name)

        target = File.realdirpath(name)
        bytes = dump_bytes or raise Error, "nothing has been recorded: call VMScope::Timeline.start first"
        WholeFile.replace(target) { |file| file.write(bytes) }
        name
      rescue SystemCallError => e
        raise SystemCallError.new(name.to_s, e.errno), cause: nil # and not the temporary file's name
      end

      private

      def trap_signal(signal, path)
        SignalDump.new(signal, path).remove # a bad one must leave the earlier trap
        remove_trap
        @signal_dump = SignalDump.new(signal, path)
      end

      def remove_trap
        @signal_dump&.remove
        @signal_dump = nil
      end
    end
  end
end
