# frozen_string_literal: true

# Usage: sampler.rb TOOL FOLDER
# Computes at the top of a stack of 150 frames, with the tool off and on by turns. Prints each turn's CPU seconds of
# the process without and with the tool, and the tool's samples a second. Starting and stopping it are not counted.

require "fileutils"
require "json"

TURNS = 8
FRAMES = 150
RATE = 1000

name, folder = ARGV

# Each runs a block, sampling whole stacks at RATE by the wall clock, and returns how many samples it took.
def vmscope(folder)
  VMScope::Timeline.start(sample_interval: 1.0 / RATE)
  yield
  VMScope::Timeline.stop
  path = VMScope::Timeline.dump(File.join(folder, "sampler.dump"))
  VMScope::Report.new(VMScope::Dump.load(path)).to_h.dig(:running, :samples).tap { FileUtils.rm(path) }
end

# Without `raw`, stackprof keeps no stacks. Its interval is in microseconds, as is vernier's.
def stackprof(_, &) = StackProf.run(mode: :wall, interval: 1_000_000 / RATE, raw: true, &).fetch(:samples)
def vernier(_, &) = Vernier.profile(mode: :wall, interval: 1_000_000 / RATE, &).main_thread.fetch(:weights).sum
def rperf(_, &) = Rperf.start(mode: :wall, frequency: RATE, inherit: false, &).fetch(:sampling_count)

# A method for each level, as in an application. The innermost few frames differ from sample to sample.
FRAMES.times do |level|
  Object.class_eval <<~RUBY, __FILE__, __LINE__ + 1
    def level#{level} = level#{level + 1} # def level7 = level8
  RUBY
end
def fib(number) = number < 2 ? number : fib(number - 1) + fib(number - 2)
Object.define_method(:"level#{FRAMES}") { 150_000.times { fib(8) } }

# The seconds of the process's CPU, and of the wall clock.
def timed
  clocks = [Process::CLOCK_PROCESS_CPUTIME_ID, Process::CLOCK_MONOTONIC]
  starts = clocks.map { |clock| Process.clock_gettime(clock) }
  level0
  clocks.zip(starts).map { |clock, start| Process.clock_gettime(clock) - start }
end

require name
turns = Array.new(TURNS + 1) do
  GC.start
  before, = timed
  with = seconds = nil
  samples = send(name, folder) { with, seconds = timed }
  [before, with, samples / seconds]
end
puts JSON.generate(turns.drop(1))
