# frozen_string_literal: true

# Checks generated programs (batch.rb), with and without YJIT side by side.
#   PROGRAMS  how many for each
#   SEED      the first program's seed; each further one adds one
require "open3"
require "rbconfig"

BATCH = 500
MODES = { "Interpreter" => %w[--disable-yjit], "YJIT" => %w[--yjit --yjit-call-threshold=1] }.freeze

def setting(name, default, least)
  text = ENV.fetch(name, "")
  value = text.empty? ? default : Integer(text, 10, exception: false)
  abort "error: #{name}=#{text} is not a whole number of #{least} or more" if value.nil? || value < least
  value
end

# Returns the programs, calls and failures of a batch. One that crashes has failed as a whole.
def run_batch(flags, seeds)
  batch = [File.join(__dir__, "batch.rb"), seeds.first.to_s, seeds.size.to_s]
  output, status = Open3.capture2e(RbConfig.ruby, *flags, *batch)
  warn "#{output}SEED=#{seeds.first} PROGRAMS=#{seeds.size} with #{flags.first}: #{status}" unless status.success?
  output.match(/^(\d+) programs, (\d+) calls, (\d+) failed\n\z/)&.captures&.map(&:to_i) || [seeds.size, 0, seeds.size]
end

first = setting("SEED", 0, 0)
batches = (first...(first + setting("PROGRAMS", 10_000, 1))).each_slice(BATCH).to_a
totals = MODES.transform_values { |flags| Thread.new { batches.map { run_batch(flags, _1) }.transpose.map(&:sum) } }
              .transform_values(&:value)

totals.each { |mode, (programs, calls, failed)| puts "#{mode}: #{programs} programs, #{calls} calls, #{failed} failed" }
exit totals.values.map(&:last).sum.zero?
