# frozen_string_literal: true

# Usage: workload.rb time SECONDS ROW [HOOK]
#        workload.rb instructions REPEATS ROW [HOOK]
# The process that is measured. The first form prints the nanoseconds of one operation. The second
# runs under callgrind, and puts a mark before and after each batch and each double batch.

require "bench_native"
require_relative "rows"

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

measure, amount, row_name, hook_name = ARGV
row = Bench.rows.fetch(row_name)
Bench.hooks.fetch(hook_name).body.call if hook_name

# Fills the caches, grows the heap, and has the first fibers and threads collected.
2.times do
  GC.start
  row.body.call(row.batch)
end

if measure == "time"
  start = now
  batches = 0
  until now - start >= Float(amount)
    row.body.call(row.batch)
    batches += 1
  end
  puts (now - start) * 1e9 / (batches * row.batch)
else
  ([row.batch, 2 * row.batch] * Integer(amount)).each do |size|
    GC.start
    BenchNative.mark
    row.body.call(size)
    BenchNative.mark
  end
end
