# frozen_string_literal: true

# Usage: gc_records.rb
# Fails if a profiler with max_records grows over a million GC runs, or if raw_data(since:) takes
# time for the records that it does not return.

require_relative "memory"

MAX_RECORDS = 4096
RUNS = [10_000, 100_000, 1_000_000].freeze
KEPT = [1000, 100_000].freeze
RETURNED = [10, 1000].freeze
# Walking the kept records would be a hundred times slower.
TIME_MARGIN = 2

def verdict(met, text) = met.tap { puts "#{met ? "met   " : "MISSED"}  #{text}" }
def sequence = GC::Profiler.raw_data(limit: 1).dig(0, :GC_SEQUENCE).to_i

def memory_is_flat?
  GC::Profiler.configure(max_records: MAX_RECORDS)
  puts "", "  GC runs  RSS, KiB"
  sizes = RUNS.map do |runs|
    collect(runs - sequence)
    status_kib("VmRSS").tap { puts format("%<runs>9d %<size>9d", runs: sequence, size: _1) }
  end
  verdict(sizes.max - sizes.first <= RSS_MARGIN_KIB, "max_records: #{MAX_RECORDS}: RSS within #{RSS_MARGIN_KIB} KiB")
end

# The median of many calls, which leaves out those that start a GC run.
def microseconds_for_each_of(count)
  Array.new(101) do
    since = sequence - count
    start = Process.clock_gettime(Process::CLOCK_MONOTONIC, :float_microsecond)
    records = GC::Profiler.raw_data(since:)
    (Process.clock_gettime(Process::CLOCK_MONOTONIC, :float_microsecond) - start) / records.size
  end.sort[50]
end

def reading_is_proportional?
  puts "", "     kept  returned  µs for each record"
  times = KEPT.flat_map do |kept|
    GC::Profiler.configure(max_records: kept)
    collect(kept)
    RETURNED.map do |count|
      microseconds_for_each_of(count).tap { puts format("%<kept>9d %<count>9d %<time>19.2f", kept:, count:, time: _1) }
    end
  end
  verdict(times.max <= times.min * TIME_MARGIN, "raw_data(since:): times within a factor of #{TIME_MARGIN}")
end

start_profiler
exit [memory_is_flat?, reading_is_proportional?].all?
