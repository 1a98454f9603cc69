# frozen_string_literal: true

worker = Fiber.new { Fiber.yield }
second = Fiber.new { worker.kill }
first = Fiber.new do
  worker.resume
  second.transfer
end
names = { Fiber.current => "root", first => "first", second => "second", worker => "worker" }

stack = Fiber.nesting
trace = TracePoint.new(:fiber_call, :fiber_return) do |tp|
  tp.event == :fiber_call ? stack.push(tp.fiber) : stack.pop
  event = "#{tp.event} #{names[tp.fiber]} (#{tp.fiber_cause})"
  puts event.ljust(32) + names.values_at(*stack).join(" > ")
end
trace.enable { first.transfer }
