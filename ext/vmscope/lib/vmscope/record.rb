# frozen_string_literal: true

require "vmscope/departure"
require "vmscope/last_write"
require "vmscope/notice"
require "vmscope/record/witness"
require "vmscope/timeline"

module VMScope
  # One Ruby under `vmscope record`: it records itself and its forks, and dumps however it ends.
  # This is loaded before Bundler, so it must load no other gem. It leaves `require "vmscope"` to the program, whose
  # frameworks are loaded by then.
  class Record
    def self.preloaded
      path, bytes, interval = ENV.values_at("VMSCOPE_OUTPUT", "VMSCOPE_MAX_BYTES", "VMSCOPE_SAMPLE_INTERVAL")
      return unless path && bytes && interval

      settings = { max_bytes: Integer(bytes), sample_interval: Float(interval) } #: settings
      new(path:, settings:, signal: ENV.fetch("VMSCOPE_SIGNAL", nil)).start
    end

    # The command's own process writes to the path itself. Where the user could not know a file's name, it is
    # announced, but not below a recorded Ruby.
    def initialize(path:, settings:, signal:)
      @pid = Process.pid
      @own = ENV["VMSCOPE_PID"] == @pid.to_s
      @topmost = (ENV["VMSCOPE_RECORDING"] ||= @pid.to_s) == @pid.to_s
      @announce = @own ? ENV.key?("VMSCOPE_ANNOUNCE") : @topmost
      @path = @own ? path : DumpPath.with_pid(path)
      @settings = settings
      @signal = signal
    end

    # A finalizer runs after every at_exit block, even one that was registered earlier, as by
    # `ruby -rminitest/autorun`. The class lives until then.
    def start
      Timeline.start(**@settings)
      @signal_dump = @signal&.then { |signal| SignalDump.new(signal, @path) }
      meet_witness
      Departure.subscribe(self)
      at_exit { secure if $!.is_a?(Interrupt) } # rubocop:disable Style/SpecialGlobalVars
      ObjectSpace.define_finalizer(self.class) { finish }
    end

    # A fork is passed over, or each `fork { exec }` and each job of a forking worker would leave a file.
    def departing(call, arguments)
      return if forked?

      call == "exit!" ? finish : hand_over(call, followed: passes_descriptors?(call, arguments.last))
    end

    # The daemon takes its parent's place, and so its file.
    def daemonized(parent)
      return unless parent == @pid

      @pid = Process.pid
      @signal_dump&.daemonized(parent)
      ENV["VMSCOPE_PID"] = @pid.to_s if @own
      ENV["VMSCOPE_RECORDING"] = @pid.to_s if @topmost
    end

    private

    # Below a shell, this Ruby will say where it writes, which tells the user all that the witness would.
    def meet_witness
      witness = Witness.from_environment if @topmost || @own
      @own ? @witness = witness : witness&.dismiss
    end

    # Where the witness cannot follow, nobody could say later that the file ends here.
    def hand_over(call, followed:)
      written = dump(" before #{call}", announce: @announce || (@own && !followed))
      written && followed ? @witness&.follow_exec : @witness&.dismiss
    end

    def forked? = Process.pid != @pid
    def passes_descriptors?(call, options) = call == "exec" && !(options.is_a?(Hash) && options[:close_others])
    def path = forked? ? DumpPath.with_pid(@path) : @path

    # Ruby gives INT back to the system before it runs finalizers, so a second Ctrl-C can kill it ahead of ours.
    def secure
      LastWrite.protect do
        Timeline.dump(path)
        @witness&.dismiss unless forked?
      end
    rescue Error, SystemCallError, NoMemoryError
      nil # the finalizer tries again, and says why
    end

    def finish
      LastWrite.protect do
        dump("")
        @witness&.dismiss unless forked?
      end
    rescue SignalException
      nil # the process is ending already
    end

    # Returns whether it wrote one. The program's exit status is its own, whatever happens here.
    def dump(occasion, announce: @announce)
      written = Timeline.dump(path)
      Notice.say("wrote #{written}#{occasion}") if announce && !forked?
      true
    rescue Error, SystemCallError, NoMemoryError => e
      Notice.say("no dump was written: #{e.message}")
      false
    end
  end
end
