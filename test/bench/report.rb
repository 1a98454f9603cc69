# frozen_string_literal: true

# Usage: report.rb
# Times `vmscope report` on made-up dumps of a full default buffer and of ten times that, and fails
# if the first takes over 5 s, or an event of the second costs over twice as much.

require "rbconfig"
require "tmpdir"
require_relative "../library/traffic"

EVENTS = 1_200_000
FACTOR = 10
MOST_SECONDS = 5
# Larger tables miss the caches and take longer to mark. Anything quadratic would come near FACTOR.
MOST_GROWTH = 2
SHAPES = {
  "8 threads, short spans" => { events: EVENTS },
  "500 threads, long spans" => { events: EVENTS, threads: 500, span_turns: 300 },
  # The names take a third of the buffer.
  "a new name for each span" => { events: EVENTS * 2 / 3, threads: 16, span_turns: 2, names: 1 << 40 }
}.freeze
COMMAND = File.join(File.dirname(RbConfig.ruby), "vmscope")

# The CPU time of the whole command, which has one thread.
def seconds(path)
  before = Process.times
  system(COMMAND, "report", path, out: File::NULL, exception: true)
  Process.times.then { |after| after.cutime + after.cstime - before.cutime - before.cstime }
end

# The median of some runs, on a dump that a child process makes.
def measure(shape, runs)
  Dir.mktmpdir do |folder|
    path = File.join(folder, "dump")
    Process.wait(fork { Traffic.builder(**shape).write(path) })
    abort "error: the dump could not be made" unless Process.last_status.success?
    Array.new(runs) { seconds(path) }.sort[runs / 2]
  end
end

RubyVM::YJIT.enable if defined?(RubyVM::YJIT)
line = "%-26s %9s %12s %12s %14s"
puts format(line, "vmscope report", "events", "one buffer", "#{FACTOR} buffers", "cost an event")
small, growth = SHAPES.map do |name, shape|
  short = measure(shape, 3)
  long = measure(shape.merge(events: shape[:events] * FACTOR), 1)
  ratio = long / short / FACTOR
  puts format(line, name, shape[:events], format("%.2f s", short), format("%.2f s", long), format("x %.2f", ratio))
  [short, ratio]
end.transpose

targets = { "a full default buffer: at most #{MOST_SECONDS} s" => small.max <= MOST_SECONDS,
            "#{FACTOR} times that: at most #{MOST_GROWTH} times the cost an event" => growth.max <= MOST_GROWTH }
targets.each { |target, met| puts "#{met ? "met   " : "MISSED"}  #{target}" }
exit targets.values.all?
