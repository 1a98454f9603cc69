# frozen_string_literal: true

require "test_helper"
require_relative "balance/trial"

class BalanceTest < Minitest::Test
  def test_generated_programs_are_balanced_and_their_profiles_add_up
    output, status = check("PROGRAMS" => "300", "SEED" => "0")

    assert_predicate status, :success?, output
    %w[Interpreter YJIT].each { assert_match(/^#{_1}: 300 programs, \d{5,} calls, 0 failed$/, output) }
  end

  def test_a_bad_setting_is_named
    output, status = check("PROGRAMS" => "0")

    refute_predicate status, :success?
    assert_includes output, "PROGRAMS=0 is not a whole number of 1 or more"
  end

  def test_a_seed_gives_one_program
    assert_equal Balance::Program.source(1), Balance::Program.source(1)
    refute_equal Balance::Program.source(1), Balance::Program.source(2)
  end

  def test_the_shadow_stacks_notice_a_wrong_return_and_a_missing_one
    stacks = Balance::ShadowStacks.new
    stacks.push(:fiber, :outer)
    stacks.push(:fiber, :inner)
    stacks.pop(:fiber, :other)
    stacks.ended(:fiber)

    assert_equal ["other returned, but the last call was :inner", "1 calls never returned, the last of them outer"],
                 stacks.errors
  end

  private

  def check(env) = Open3.capture2e(env, RbConfig.ruby, File.join(__dir__, "balance/run.rb"))
end
