# frozen_string_literal: true

require "vmscope"

# For a client whose profiler runs while the timeline records and samples. Both must see the same known mix.
module BesideRecorder
  SHARES = { "heavy_work" => 0.75, "light_work" => 0.25 }.freeze
  TOLERANCE = 0.1
  ROUNDS = 8
  ROUND = 0.2

  private

  def mixed_work = VMScope::Timeline.span("mix") { ROUNDS.times { heavy_work || light_work } }

  def heavy_work
    finish = cpu_clock + (ROUND * SHARES.fetch("heavy_work"))
    20_000.times.sum while cpu_clock < finish
  end

  def light_work
    finish = cpu_clock + (ROUND * SHARES.fetch("light_work"))
    20_000.times.sum while cpu_clock < finish
  end

  def cpu_clock = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

  # The block profiles mixed_work, and returns its samples: each one's method names, and its weight.
  def assert_both_are_right = assert_dump_is_right { assert_shares yield, "the profile" }

  def assert_dump_is_right
    VMScope::Timeline.start
    yield
    dump = VMScope::Timeline.dump(path("timeline.dump"))
    output_of(File.join(RbConfig::CONFIG["bindir"], "vmscope"), "check", dump)
    span = VMScope::Report.new(VMScope::Dump.load(dump)).to_h.fetch(:slowest_spans).find { _1[:name] == "mix" }
    assert_shares span.fetch(:hottest_lines).map { [[_1.dig(:location, :label)], _1[:ns]] }, "the dump"
  ensure
    VMScope::Timeline.stop
  end

  def assert_shares(samples, source)
    total = samples.sum(&:last)
    SHARES.each do |method, share|
      weight = samples.sum { |names, amount| names.any? { _1.end_with?(method) } ? amount : 0 }
      assert_in_delta share, weight.fdiv(total), TOLERANCE, "the share of #{method} in #{source}"
    end
  end
end
