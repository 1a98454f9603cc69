# frozen_string_literal: true

module Balance
  # Keeps a stack of calls for each fiber, as a tool would, and notes where the events contradict it.
  class ShadowStacks
    attr_reader :errors, :calls

    def initialize
      @stacks = Hash.new { |stacks, fiber| stacks[fiber] = [] }
      @errors = []
      @calls = 0
    end

    def fibers = @stacks.keys

    def push(fiber, frame)
      @calls += 1
      @stacks[fiber] << frame
    end

    def pop(fiber, frame)
      top = @stacks[fiber].pop
      @errors << "#{frame} returned, but the last call was #{top.inspect}" unless top == frame
    end

    def ended(fiber)
      stack = @stacks.delete(fiber)
      @errors << "#{stack.size} calls never returned, the last of them #{stack.last}" if stack&.any?
    end
  end
end
