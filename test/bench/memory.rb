# frozen_string_literal: true

# What the measurements of GC::Profiler's memory share.

# The kernel counts resident pages in batches. One byte for each of a million runs is four times this.
RSS_MARGIN_KIB = 256

def status_kib(field) = Integer(File.read("/proc/self/status")[/^#{field}:\s*(\d+)/, 1])

def start_profiler
  3.times { GC.start } # makes every object old, so that a minor run has little to mark
  GC::Profiler.enable
end

def collect(runs) = runs.times { GC.start(full_mark: false) }
