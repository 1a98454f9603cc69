# frozen_string_literal: true

# Usage: memory.rb FOLDER
# Records 100 million events, of GVL releases, threads and spans with ever new names. Prints the
# resident bytes at the start, after a tenth and at the end, and the bytes of an event for each row.

require "bench_native"
require "json"
require "vmscope"
require_relative "../rows"

MAX_BYTES = 16 << 20
STEPS = 1000
PATH = File.join(ARGV.fetch(0), "memory.dump")

def resident = GC.start || (File.read("/proc/self/statm").split.fetch(1).to_i * 4096)
def dump = VMScope::Dump.load(VMScope::Timeline.dump(PATH))

def step(number)
  BenchNative.release_gvl(33_300)
  20.times { |index| Thread.new { VMScope::Timeline.span("span #{number} #{index}") { nil } }.join }
end

step(0)
sizes = [resident]
VMScope::ThreadTime.enable
VMScope::Timeline.start(max_bytes: MAX_BYTES)
(1..STEPS).each do |number|
  step(number)
  sizes << resident if [STEPS / 10, STEPS].include?(number)
end
events = dump.then { |last| last.dropped_events + last.event_count }

bytes = %w[gvl-release hand-off].to_h do |row|
  VMScope::Timeline.stop
  VMScope::Timeline.start(max_bytes: MAX_BYTES)
  Bench.rows.fetch(row).body.call(1_000_000)
  full = dump
  abort "error: #{row} did not fill the buffer" if full.dropped_events.zero?
  [row, [MAX_BYTES, File.size(PATH)].map { |size| size.fdiv(full.event_count) }]
end
File.delete(PATH)
puts JSON.generate({ events:, sizes:, bytes: })
