# frozen_string_literal: true

require_relative "program"
require_relative "shadow_stacks"

module Balance
  # Runs one program under a TracePoint, and interrupts it during some of the events.
  class Trial
    CALL_OF = { return: :call, c_return: :c_call, b_return: :b_call }.freeze
    INTERRUPTS = [[:raise, EOFError], [:raise, EOFError], [:raise, EOFError], [:kill]].freeze

    def initialize(seed)
      @program = Program.generate(seed)
      random = Random.new(seed)
      @interrupts = Array.new(random.rand(4)) { [random.rand(200), INTERRUPTS.sample(random:)] }.to_h
      @events = 0
      @stacks = ShadowStacks.new
      @roots = {}
    end

    # Returns the ShadowStacks. A fiber that is still parked has not left its frames.
    def run
      observer = Thread.current
      trace = TracePoint.new(:a_call, :a_return) { |point| record(point) unless Thread.current == observer }
      trace.enable(target_thread: nil) { @program.run }
      (@roots.values | @stacks.fibers.reject(&:alive?)).each { |fiber| @stacks.ended(fiber) }
      @stacks
    end

    private

    def record(point)
      @roots[Thread.current] ||= Fiber.current
      interrupt = @interrupts.delete(@events += 1)
      @program.interrupt(*interrupt) if interrupt

      call = CALL_OF[point.event]
      frame = [call || point.event, point.defined_class, point.method_id]
      call ? @stacks.pop(Fiber.current, frame) : @stacks.push(Fiber.current, frame)
    end
  end
end
