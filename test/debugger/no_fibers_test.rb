# frozen_string_literal: true

require "test_helper"
require_relative "stepping"

# Without fibers the patches change nothing. clients/rdbg_client.rb makes the same comparison with stock.
class DebuggerNoFibersTest < Minitest::Test
  include Debugger::Stepping

  def test_it_stops_where_the_released_gem_does
    Dir.mktmpdir do |folder|
      released = rdbg_of(unpatched_gem(folder))
      walks = (1..5).map do |seed|
        expected = random_walk(NO_FIBERS, seed, rdbg: released)
        assert_equal expected, random_walk(NO_FIBERS, seed), "seed #{seed}"
        expected
      end
      assert_operator walks.flatten(1).map(&:last).uniq.size, :>, 15
      assert_steps "Fiber.new do\n  :inside\nend.resume\n:done\n", "next > 2", rdbg: released
    end
  end
end
