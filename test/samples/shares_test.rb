# frozen_string_literal: true

require "json"
require "test_helper"
require "tmpdir"
require "vmscope"
require_relative "work"

# Each line's share of 2 s of CPU time, as the report has it, is within 5 points of what the program measured.
#
# The recorder takes one sample at a random moment of each interval. So only the two ends of a stretch of work
# are left to chance, each with a variance of 1/6 of a sample squared. At 5 ms, a line with 10 stretches among 400
# samples has a standard error of 0.5 points. Stretches of an interval or less are drawn as by lot: 400 samples
# would give a share of 25% an error of 2.2 points, so those programs take 2,000, which gives 1.0.
class SampleSharesTest < Minitest::Test
  PROGRAM = File.join(__dir__, "program.rb")
  TOLERANCE = 0.05
  # A kernel that has other work sets a thread aside more often at some lines than at others.
  MOST_OFF_CPU = 0.1

  # Otherwise malloc gives memory back at times, and `+` then costs five times as much as its plan says.
  STEADY_MALLOC = { "MALLOC_TRIM_THRESHOLD_" => (1 << 30).to_s, "MALLOC_MMAP_THRESHOLD_" => (1 << 20).to_s }.freeze

  MIXES = {
    long_stretches: { kinds: %i[while_loop short_sort long_sort large_plus long_match library], stretch: 0.03,
                      recording: {} },
    short_stretches: { kinds: %i[while_loop block_loop short_sort plus match library], stretch: 0.0005,
                       recording: { sample_interval: 0.001 } }
  }.freeze

  MIXES.keys.product([1, 4], [false, true], [false, true]).each.with_index(1) do |(mix, threads, yjit, mn), seed|
    define_method(:"test_#{mix}_in_#{threads}_threads#{"_mn" if mn}#{"_with_yjit" if yjit}") do
      assert_shares mix, seed:, threads:, yjit:, mn_threads: mn
    end
  end

  def test_long_stretches_in_a_ractor_with_yjit
    assert_shares :long_stretches, seed: 17, threads: 1, ractor: true, yjit: true
  end

  def test_short_stretches_in_4_threads_of_a_ractor
    assert_shares :short_stretches, seed: 18, threads: 4, ractor: true
  end

  private

  def assert_shares(mix, yjit: false, mn_threads: false, **settings)
    skip "this Ruby was built without YJIT" if yjit && !defined?(RubyVM::YJIT)
    settings = { ractor: false, **MIXES.fetch(mix), **settings }
    # A match can be preempted: see Samples::Ledger.
    settings[:kinds] = settings[:kinds].map { _1 == :long_match ? :match : _1 } if settings[:threads] > 1
    truth, report = run_program(settings, yjit, mn_threads)
    skip_if_busy(report)
    reported = shares_in(report)
    table = (truth.keys | reported.keys).map do |line|
      "#{line}: #{truth.fetch(line, 0).round(3)}, reported as #{reported[line].round(3)}"
    end.join("\n")

    assert_equal settings[:kinds].size, truth.count { |_, share| share > TOLERANCE }, "a line is too small\n#{table}"
    (truth.keys | reported.keys).each { |line| assert_in_delta truth.fetch(line, 0), reported[line], TOLERANCE, table }
  end

  def skip_if_busy(report)
    running, off_cpu = %i[running_ns off_cpu_ns].map { |key| report.fetch(:threads).sum { _1[:time].fetch(key) } }
    skip "the program was off the CPU for #{100 * off_cpu / running}% of its time" if off_cpu > running * MOST_OFF_CPU
  end

  def run_program(settings, yjit, mn_threads)
    env = { "RUBY_MN_THREADS" => mn_threads ? "1" : "0", "RUBY_YJIT_ENABLE" => nil, **STEADY_MALLOC }
    options = yjit ? %w[--yjit-call-threshold=1] : []
    Dir.mktmpdir do |folder|
      dump = File.join(folder, "dump")
      output, errors, status = Open3.capture3(
        env, "timeout", "--signal=KILL", "120",
        RbConfig.ruby, *options, PROGRAM, JSON.generate({ **settings, dump: }), chdir: __dir__
      )
      assert_predicate status, :success?, errors
      [JSON.parse(output).transform_keys { |kind| "work.rb:#{Samples::Work.line(kind)}" },
       VMScope::Report.new(VMScope::Dump.load(dump), limit: 100).to_h]
    end
  end

  def shares_in(report)
    total, unknown = report.fetch(:running).fetch_values(:ns, :unknown_ns)
    report.fetch(:hottest_lines).each_with_object(Hash.new(0).update("unknown" => unknown.fdiv(total))) do |row, shares|
      path, line = row.fetch(:location).fetch_values(:path, :line)
      shares["#{File.basename(path)}:#{line}"] += row.fetch(:ns).fdiv(total)
    end
  end
end
