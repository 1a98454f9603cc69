# frozen_string_literal: true

require File.join(ENV.fetch("VMSCOPE_SRC"), "test/dtrace/bpftrace")
require_relative "shadow_stacks"

module Balance
  # Runs programs in a Ruby that bpftrace is attached to, and keeps the shadow stacks from its probes alone.
  class ProbeTrial
    PROBES = {
      method__entry: %i[str str], method__return: %i[str str],
      cmethod__entry: %i[str str], cmethod__return: %i[str str],
      fiber__call: %i[int int str], fiber__return: %i[int int str],
      thread__started: %i[int], thread__resumed: %i[int], thread__exited: %i[int], raise: %i[str]
    }.freeze

    # The raise probes, and the :raise events that a TracePoint counted. A stack overflow has no event.
    attr_reader :raise_probes, :raise_events

    def initialize(seeds, options)
      @seeds = seeds
      @options = options
      @stacks = ShadowStacks.new
      @nestings = {}
      @threads = {}
      @raise_probes = 0
    end

    # Returns the ShadowStacks.
    def run
      events = BPFTrace.events(PROBES, "programs.each(&:run); p raises", setup:, options: @options) do |ruby|
        @raise_events = Integer(ruby.gets)
      end
      events.each { |probe, native_thread, *arguments| record(probe, native_thread, arguments) }
      @stacks
    end

    private

    # The programs run once beforehand, for YJIT to compile them. Those with a /.../o do not: if a fiber
    # stays parked inside it, the next run waits for ever, as on stock. With no GC, no address is used twice.
    def setup = <<~RUBY
      require #{File.join(__dir__, "program").dump}
      programs = (#{@seeds}).map do |seed|
        Balance::Program.generate(seed).tap { _1.run unless Balance::Program.source(seed).include?("}/o") }
      end
      raises = 0
      TracePoint.trace(:raise) { |point| raises += 1 unless SystemStackError === point.raised_exception }
      GC.disable
    RUBY

    def record(probe, native_thread, arguments)
      subject = arguments.first
      case probe
      when :raise then @raise_probes += 1 unless subject == "SystemStackError"
      when :thread__started then @nestings[subject] = [subject]
      when :thread__resumed then @threads[native_thread] = subject
      when :thread__exited then @stacks.ended(subject)
      else @nestings[@threads[native_thread]]&.then { |nesting| record_in_thread(probe, nesting, arguments) }
      end
    end

    def record_in_thread(probe, nesting, arguments)
      case probe
      when :fiber__call then nesting << arguments.first
      when :fiber__return then nesting.pop.then { |fiber| @stacks.ended(fiber) unless arguments.last == "yield" }
      when :method__entry, :cmethod__entry then @stacks.push(nesting.last, [probe[/c?method/], *arguments])
      else @stacks.pop(nesting.last, [probe[/c?method/], *arguments])
      end
    end
  end
end
