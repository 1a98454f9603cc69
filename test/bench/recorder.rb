# frozen_string_literal: true

# Usage: recorder.rb OURS STOCK FOLDER
# Measures the timeline and thread time on ours, beside the three peers on stock, which must be
# installed. Fails if a target is missed.

require_relative "children"
require_relative "subject"

module Bench
  # The tools take turns, each round in a new process on one CPU.
  class Recorder
    ROUNDS = 5
    ROWS = %w[gvl-release hand-off].freeze
    TOOLS = { "timeline" => "ours", "thread time" => "ours",
              "gvl-tracing" => "stock", "vernier" => "stock", "gvltools" => "stock" }.freeze
    MIB = 1 << 20

    def initialize(children) = @children = children

    # Returns whether every target is met.
    def run
      verdicts = speed_verdicts(*ROWS.map { |row| added_times(row) })
      verdicts += memory_verdicts(@children.run("ours", "memory.rb"))
      puts "", "Targets"
      verdicts.each do |what, value, limit|
        puts "#{value <= limit ? "met   " : "MISSED"}  #{what}: #{value.round(2)}, at most #{limit.round(2)}"
      end
      verdicts.all? { |_, value, limit| value <= limit }
    end

    private

    def added_times(row)
      turns = TOOLS.transform_values { [] }
      ROUNDS.times { TOOLS.each { |tool, ruby| turns[tool].concat(@children.run(ruby, "tool.rb", tool, row)) } }
      puts "", "Nanoseconds for one #{row}: median of #{turns.values.first.size}", "tool          without     added"
      turns.to_h do |tool, pairs|
        without, added = pairs.transpose.map { |readings| Sample.new(readings).median }
        puts format("%<tool>-12s %<without>8.0f  %<added>8.0f", tool:, without:, added:)
        [tool, added]
      end
    end

    def speed_verdicts(release, _hand_off)
      [["ns that the timeline adds to a release and retake", release["timeline"], 150],
       ["the same, beside 1/20 of gvl-tracing's", release["timeline"], release["gvl-tracing"] / 20],
       ["ns that thread time adds, beside gvltools'", release["thread time"], release["gvltools"]]]
    end

    def memory_verdicts(memory)
      start, tenth, last = memory["sizes"].map { |size| size.fdiv(MIB) }
      puts "", "Resident MiB: #{start.round(1)} at the start, #{tenth.round(1)} after a tenth, " \
               "and #{last.round(1)} after #{memory["events"]} events"
      abort "error: fewer than 100 million events were recorded" if memory["events"] < 100_000_000

      [["MiB of growth over the last nine tenths", last - tenth, 1],
       *memory["bytes"].flat_map do |row, (kept, dumped)|
         [["bytes of max_bytes for an event of #{row}", kept, 16], ["bytes of its dump for the same", dumped, 16]]
       end]
    end
  end
end

$stdout.sync = true
exit Bench::Recorder.new(Bench::Children.new(*ARGV)).run
