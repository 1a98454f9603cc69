# frozen_string_literal: true

# Usage: batch.rb FIRST_SEED COUNT
# Checks these programs in this process: the balance of their events, and then the profiler's accounts.
# Prints each failure with its program, and lastly the number of calls.
require "vmscope"
require_relative "trial"
require_relative "../library/profiler_accounts"

first, count = ARGV.map { |text| Integer(text, 10) }
$stdout.sync = true
calls = 0
failures = (first...(first + count)).count do |seed|
  stacks = Balance::Trial.new(seed).run
  calls += stacks.calls

  trial = Balance::Trial.new(seed)
  profiled = nil
  result = VMScope::Profiler.profile(lines: seed.odd?) { profiled = trial.run }

  errors = stacks.errors + profiled.errors + ProfilerAccounts.errors(result)
  puts "SEED=#{seed}", errors.first(3).map { |error| "  #{error}" }, Balance::Program.source(seed) if errors.any?
  errors.any?
end
puts "#{count} programs, #{calls} calls, #{failures} failed"
exit failures.zero?
