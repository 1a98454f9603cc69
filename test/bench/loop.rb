# frozen_string_literal: true

# Usage: ruby --yjit-call-threshold=1 loop.rb
# Measures the speed of a hot `while` loop under YJIT with the timeline at its defaults, as a share of that with the
# timeline stopped. Fails if it misses the target. Compiled code is entered only at a call, and one call lasts for
# several intervals: so a sample that left compiled code would leave the rest of the loop to the interpreter.

require "tmpdir"
require "vmscope"
require_relative "estimate"

TARGET = 0.98
COUNT = 30_000_000

def add_up(count)
  total = 0
  total = (total + count) & 0xffff while (count -= 1) > 0 # rubocop:disable Style/NumericPredicate
  total
end

def seconds
  start = Bench.now
  add_up(COUNT)
  Bench.now - start
end

def sampled
  VMScope::Timeline.start
  seconds.tap { VMScope::Timeline.stop }
end

abort "error: YJIT is off" unless RubyVM::YJIT.enabled?
seconds
kept = Bench::Estimate.resolve(seconds: 30) do
  before = seconds
  with = sampled + sampled
  (before + seconds) / with
end

dump = Dir.mktmpdir { |folder| VMScope::Dump.load(VMScope::Timeline.dump(File.join(folder, "dump"))) }
samples = VMScope::Report.new(dump).to_h.dig(:running, :samples)
abort "error: the loop was not sampled" unless samples.positive?
puts "A while loop under YJIT: #{(seconds * 1e9 / COUNT).round(2)} ns a turn, and #{samples} samples in the last call"
exit Bench.verdict(kept.value >= TARGET, "it keeps #{kept.percent} of its speed, at least #{(TARGET * 100).round}%")
