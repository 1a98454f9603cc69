# frozen_string_literal: true

# Usage: sampling.rb OURS STOCK FOLDER
# Measures the process CPU that 1,000 samples a second of a stack of 150 frames add, on ours and with the three
# peers on stock, which must be installed. Fails unless ours is the least, and each tool really took that many.

require_relative "children"
require_relative "estimate"

TOOLS = { "vmscope" => "ours", "stackprof" => "stock", "vernier" => "stock", "rperf" => "stock" }.freeze
RATES = 850..1150
SECONDS = 110

$stdout.sync = true
children = Bench::Children.new(*ARGV)
turns = TOOLS.transform_values { [] }
added = ->(tool) { Bench::Estimate.new(turns[tool].map { |without, with, _| (with / without) - 1 }) }

# A round is a new process for each tool. It is not pinned, as a tool may have a thread of its own.
finish = Bench.now + SECONDS
(1..).each do |round|
  TOOLS.each do |tool, ruby|
    turns[tool].concat(children.run(ruby, "sampler.rb", tool, options: ["--yjit-call-threshold=1"], cpus: CPUs::ALL))
  end
  resolved = round >= 3 && TOOLS.keys.all? { |tool| added[tool].margin <= Bench::Estimate::HALF_A_POINT }
  break if resolved || Bench.now > finish
end

puts "Process CPU added by sampling a stack of 150 frames, with YJIT"
rates = turns.transform_values { |list| Bench::Estimate.new(list.map(&:last)).value.round }
rates.each { |tool, rate| puts "  #{tool.ljust(10)}#{rate.to_s.rjust(5)} samples a second: #{added[tool].percent}" }
ours, *peers = TOOLS.keys
verdicts = peers.map { |peer| Bench.verdict(added[ours].value < added[peer].value, "we add less than #{peer}") }
fair = Bench.verdict(rates.values.all?(RATES), "each tool took #{RATES.begin} to #{RATES.end} samples a second")
exit fair && verdicts.all?
