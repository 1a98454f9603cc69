# frozen_string_literal: true

require "vmscope"

module VMScope
  # The settings of `vmscope record`, which reach each Ruby of the command through the environment.
  # This is loaded before Bundler, so it must load no default gem.
  class Record
    PRELOAD = File.join(File.dirname(__FILE__), "record/preload/vmscope_record.rb")

    class << self
      # Records this process, and its forks, until they exit.
      def preloaded
        path, max_bytes, signal = ENV.values_at("VMSCOPE_OUTPUT", "VMSCOPE_MAX_BYTES", "VMSCOPE_SIGNAL")
        return unless path && max_bytes

        own = ENV["VMSCOPE_PID"] == Process.pid.to_s
        # Where the user could not know the file's name, say it. Below a recorded Ruby, say nothing.
        announce = own ? ENV.key?("VMSCOPE_ANNOUNCE") : !ENV.key?("VMSCOPE_RECORDING")
        ENV["VMSCOPE_RECORDING"] = "1"
        new(path: own ? path : DumpPath.with_pid(path), max_bytes: Integer(max_bytes), signal:).until_exit(announce:)
      end
    end

    def initialize(path:, max_bytes:, signal:)
      @path = path
      @max_bytes = max_bytes
      @signal = signal
      @pid = Process.pid
    end

    # For the command that this process is about to exec.
    def environment(announce:)
      { "VMSCOPE_OUTPUT" => @path, "VMSCOPE_MAX_BYTES" => @max_bytes.to_s, "VMSCOPE_SIGNAL" => @signal,
        "VMSCOPE_PID" => @pid.to_s, "VMSCOPE_ANNOUNCE" => (announce ? "1" : nil), "VMSCOPE_RECORDING" => nil }
        .merge(preload_environment)
    end

    def start_timeline = Timeline.start(max_bytes: @max_bytes, signal: @signal, path: @path)

    # A finalizer runs after every at_exit block, even one that was registered earlier, as by
    # `ruby -rminitest/autorun`. The class lives until then.
    def until_exit(announce:)
      start_timeline
      ObjectSpace.define_finalizer(self.class) { finish(announce) }
    end

    private

    # An absolute path outlasts a command that sets RUBYLIB, but RUBYOPT cannot hold a space.
    def preload_environment
      return { "RUBYOPT" => prefixed("RUBYOPT", "-r#{PRELOAD}", " ") } unless PRELOAD.match?(/\s/)

      { "RUBYOPT" => prefixed("RUBYOPT", "-r#{File.basename(PRELOAD)}", " "),
        "RUBYLIB" => prefixed("RUBYLIB", File.dirname(PRELOAD), File::PATH_SEPARATOR) }
    end

    def prefixed(name, value, separator) = [value, ENV.fetch(name, "")].reject(&:empty?).map(&:b).join(separator)

    # The program's exit status is its own, whatever happens here.
    def finish(announce)
      forked = Process.pid != @pid
      written = Timeline.dump(forked ? DumpPath.with_pid(@path) : @path)
      say "wrote #{written}" if announce && !forked
    rescue Error, SystemCallError => e
      say "no dump was written: #{e.message}"
    end

    # The program may have replaced $stderr, or silenced Kernel#warn.
    def say(message) = STDERR.puts("vmscope: #{message}") # rubocop:disable Style/GlobalStdStream, Style/StderrPuts
  end
end
