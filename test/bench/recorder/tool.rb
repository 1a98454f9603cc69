# frozen_string_literal: true

# Usage: tool.rb TOOL ROW FOLDER
# Runs a row of rows.rb with the tool off and on by turns. Prints each turn's nanoseconds for one
# operation: without the tool, and added by it. Starting and stopping the tool are not counted.

require "bench_native"
require "fileutils"
require "json"
require_relative "../rows"

TURNS = 7
BATCHES = { "gvl-release" => 50_000, "hand-off" => 10_000 }.freeze

name, row, folder = ARGV
output = File.join(folder, "peer-output")

# What to require, and what runs a block with the tool on.
TOOLS = {
  "timeline" => ["vmscope", ->(&work) { VMScope::Timeline.start && work.call && VMScope::Timeline.stop }],
  "thread time" => ["vmscope", ->(&work) { VMScope::ThreadTime.enable && work.call && VMScope::ThreadTime.disable }],
  "timeline and thread time" => ["vmscope", ->(&work) { with("thread time") { with("timeline", &work) } }],
  "gvl-tracing" => ["gvl-tracing", ->(&work) { GvlTracing.start(output, &work) }],
  "vernier" => ["vernier", ->(&work) { Vernier.profile(&work) }],
  "gvltools" => ["gvltools", ->(&work) { GVLTools::LocalTimer.enable && work.call && GVLTools::LocalTimer.disable }]
}.freeze

def with(tool, &) = TOOLS.fetch(tool).last.call(&)

def nanoseconds(row)
  start = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
  Bench.rows.fetch(row).body.call(BATCHES.fetch(row))
  (Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond) - start).fdiv(BATCHES.fetch(row))
end

require TOOLS.fetch(name).first
turns = Array.new(TURNS) do
  GC.start
  off = nanoseconds(row)
  on = nil
  with(name) { on = nanoseconds(row) }
  [off, on - off]
end
FileUtils.rm_f(output)
puts JSON.generate(turns)
