# frozen_string_literal: true

require "test_helper"
require_relative "stepping"

# Stepping in the tasks of a fiber scheduler, which may suspend them by a yield or by a transfer.
class DebuggerSchedulerTest < Minitest::Test
  include Debugger::Stepping

  PROGRAM = <<~RUBY
    Fiber.set_scheduler(TurnScheduler.new(ENV.fetch("SWITCH").to_sym))
    reader, writer = IO.pipe
    Fiber.schedule do
      sleep 0
      reader.read(1)
      numbers = Enumerator.new do |yielder|
        yielder << 1
      end
      numbers.next
      nap
      :first
    end
    def nap
      sleep 0
    end
    Fiber.schedule do
      3.times { nap }
      writer.write("x")
      3.times { nap }
    end
    Fiber.scheduler.run
    :done
  RUBY

  %w[yield transfer].each do |switch|
    env = { "SWITCH" => switch, "RUBYOPT" => "-rturn_scheduler", "RUBYLIB" => __dir__ }

    define_method(:"test_next_stays_in_a_task_that_waits_by_#{switch}") do
      assert_steps PROGRAM, "at 3, next > 4, next > 5, next > 6, next > 9, step > 7, next > 10, next > 11", env:
    end

    define_method(:"test_finish_and_until_stay_in_a_task_that_waits_by_#{switch}") do
      assert_steps PROGRAM, "at 4, until 10 > 10, step > 14, finish > 15 ret, next > 11", env:
    end

    define_method(:"test_next_steps_over_an_event_loop_that_runs_tasks_by_#{switch}") do
      assert_steps PROGRAM, "at 21, next > 22", env:
    end
  end
end
