# frozen_string_literal: true

require_relative "helper"

# rdbg stops, steps and evaluates, in a thread and in a fiber.
class DebugClient < ClientTest
  PROGRAM = <<~RUBY
    def double(number)
      twice = number * 2
      twice
    end
    worker = Thread.new do
      first = double(20)
      second = double(first)
      Fiber.new do
        total = first + second
        Fiber.yield total
      end.resume
    end
    puts "result \#{worker.value}"
  RUBY

  def test_steps_into_out_of_and_over_a_call_in_a_thread
    output = debug("break 6", "continue", "step", "p number", "finish", "next", "next", "p second", "continue")

    assert_equal [1, 6, 2, 4, 7, 8], stops(output)
    assert_equal %w[20 80], values(output)
    assert_match(/^result 120$/, output)
  end

  def test_evaluates_and_assigns_in_a_fiber
    output = debug("break 10", "continue", "p [7, 8].each.next", "p total += 1", "continue")

    assert_equal [1, 10], stops(output)
    assert_equal %w[7 121], values(output)
    assert_match(/^result 121$/, output)
  end

  private

  def stops(output) = output.scan(/^=>#0\t.* at \S*program\.rb:(\d+)/).flatten.map(&:to_i)
  def values(output) = output.scan(/^=> (\d+)$/).flatten

  def debug(*commands)
    output_of({ "HOME" => @folder }, RbConfig.ruby, Gem.bin_path("debug", "rdbg"), "--no-rc", "--no-color",
              "-e", commands.join(";;"), write("program.rb", PROGRAM), chdir: @folder)
  end
end
