# frozen_string_literal: true

# Usage: program.rb SETTINGS
# Runs a seeded mix of work under the timeline, writes a dump, and prints each kind's true share as JSON.
# SETTINGS is the members of Samples::Program, as JSON.

require "json"
require "vmscope"
require_relative "ledger"
require_relative "work"

module Samples
  CPU_NS = 2_000_000_000

  # A round does each of `kinds` once, in a random order, for a stretch. The seed gives each kind its length of
  # stretch, from `stretch` seconds to twice that. `recording` has the options of Timeline.start.
  Program = Data.define(:seed, :kinds, :stretch, :threads, :ractor, :recording, :dump) do
    def run
      random = Random.new(seed)
      work = Work.new(kinds.map(&:to_sym), random)
      job = Ractor.make_shareable([self, work, plan(work, random)])
      VMScope::Timeline.start(**recording)
      ledger = ractor ? Ractor.new(job) { |program, *rest| program.perform(*rest) }.take : perform(*job.drop(1))
      VMScope::Timeline.dump(dump)
      ledger.shares
    end

    # Not on the main thread, which is never M:N.
    def perform(work, stretches)
      ledger = Ledger.new
      queue = Queue.new(stretches).close
      Array.new(threads) { Thread.new { drain(queue, work, ledger) } }.each(&:join)
      ledger
    end

    private

    # Each stretch's kind, and its number of calls.
    def plan(work, random)
      costs = kinds.to_h { |kind| [kind.to_sym, work.cost(kind.to_sym)] }
      round = costs.map { |kind, cost| [kind, (stretch * random.rand(1.0..2.0) * 1e9 / cost).ceil] }
      rounds = CPU_NS.fdiv(round.sum { |kind, calls| calls * costs[kind] }).round
      Array.new(rounds) { round.shuffle(random:) }.flatten(1)
    end

    def drain(queue, work, ledger)
      while (kind, calls = queue.pop)
        calls.times do
          ledger.enter(kind)
          work.call(kind)
        end
      end
      ledger.enter(nil)
    end
  end
end

Warning[:experimental] = false
puts JSON.generate(Samples::Program.new(**JSON.parse(ARGV.fetch(0), symbolize_names: true)).run)
