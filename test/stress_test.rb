# frozen_string_literal: true

require "stringio"
require "test_helper"
require "tmpdir"
require_relative "stress/campaign"

class StressTest < Minitest::Test
  def test_a_real_round_passes_and_counts_events_switches_and_samples
    output, status = run_stress("SEED" => "13", "DURATION" => "0")
    assert_predicate status, :success?, output
    [0, 1].each { assert_match(/THREADS=#{_1}: 1 rounds .* [1-9]\d* GVL events, [1-9]\d* fiber switches/, output) }
    assert_match(/ [1-9]\d* dumps checked, with [1-9]\d* samples/, output)
  end

  def test_a_bad_setting_is_named
    output, status = run_stress("DURATION" => "10m")
    refute_predicate status, :success?
    assert_includes output, "DURATION=10m is not a whole number"
  end

  def test_a_violation_fails_the_round_with_the_events_around_it
    output = failure_of(<<~RUBY)
      # A join that returns a living thread, as the validator sees it.
      TracePoint.trace(:thread_begin) { Bug::ThreadEventLog.joined(Thread.current) }
      load #{Stress::Campaign::ROUND.dump}
    RUBY
    assert_match(/joined after resumed\n(  #\d+ thread .*\n)+> #\d+ thread \d+ joined\n  #/, output)
  end

  def test_a_crash_fails_the_round
    assert_includes failure_of("Process.kill(:KILL, $$)"), "SIGKILL"
  end

  def test_a_hang_fails_the_round
    assert_includes failure_of("sleep", hang_after: 0.2), "hung for 0.2 s"
  end

  private

  def run_stress(env) = Open3.capture2e(env, RbConfig.ruby, File.join(ROOT, "test/stress/run.rb"))

  def failure_of(script, **)
    Dir.mktmpdir do |folder|
      File.write(round = File.join(folder, "round.rb"), script)
      campaign = Stress::Campaign.new(0, round:, out: out = StringIO.new, **).run(7, 0)
      assert_equal [0, 1], [campaign.passed, campaign.failed]
      assert_includes out.string, "make stress SEED=7 DURATION=0"
      out.string
    end
  end
end
