# frozen_string_literal: true

# Usage: release.rb OURS STOCK FOLDER
# Measures what the timeline and thread time together add to a release of the GVL, beside what gvltools adds on
# stock, where it must be installed. Fails if it misses the target. A reading is a new process for each of them.

require_relative "children"
require_relative "estimate"

TARGET = 1.25
TOOLS = { "timeline and thread time" => "ours", "gvltools" => "stock" }.freeze

$stdout.sync = true
children = Bench::Children.new(*ARGV)
added = TOOLS.transform_values { [] }
ratio = Bench::Estimate.resolve(seconds: 45) do |index|
  TOOLS.to_a.rotate(index).each do |tool, ruby|
    turns = children.run(ruby, "tool.rb", tool, "gvl-release").map(&:last)
    added[tool] << turns.sort[turns.size / 2]
  end
  added.values.map(&:last).reduce(:/)
end

puts "Added to a release of the GVL"
added.each { |tool, readings| puts "  #{tool.ljust(26)}#{Bench::Estimate.new(readings).show("%.1f ns")}" }
exit Bench.verdict(ratio.value.between?(0, TARGET), "ours over gvltools' is #{ratio.show("%.3f")}, at most #{TARGET}")
