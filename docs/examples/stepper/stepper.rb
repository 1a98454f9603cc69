# frozen_string_literal: true

# Stops at the lines of one file, and asks its block how to go on: :over, :into or :out of a fiber.
class Stepper
  def initialize(path, &prompt)
    @path = path
    @prompt = prompt
  end

  def run
    depth = 0
    limit = nil # stop no deeper than this; nil stops anywhere
    trace = TracePoint.new(:line, :fiber_call, :fiber_return) do |tp|
      depth += 1 if tp.event == :fiber_call
      depth -= 1 if tp.event == :fiber_return
      limit &&= [limit, depth].min # after a return, a fiber at the old depth is a new call
      next unless tp.event == :line && tp.path == @path && [nil, depth].include?(limit)

      limit = { into: nil, over: depth, out: depth - 1 }.fetch(@prompt.call(tp.lineno))
    end
    trace.enable { load @path }
  end
end
