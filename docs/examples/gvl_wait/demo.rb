# frozen_string_literal: true

require "gvl_wait"

threads = {
  "busy 1" => Thread.new { loop { rand } },
  "busy 2" => Thread.new { loop { rand } },
  "asleep" => Thread.new { sleep }
}
Thread.pass until threads.fetch("asleep").stop?

result = GVLWait.measure(*threads.values) { sleep 0.5 }

threads.each do |name, thread|
  waits, nanoseconds = result.fetch(thread)
  puts "#{name}: #{waits} waits for the GVL, #{nanoseconds / 1_000_000} ms"
end
