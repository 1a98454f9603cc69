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
      Ractor.make_shareable(self)
      work = Ractor.make_shareable(Work.new(kinds.map(&:to_sym), Random.new(seed)))
      VMScope::Timeline.start(**recording)
      ledger = ractor ? Ractor.new(self, work) { |program, shared| program.perform(shared) }.take : perform(work)
      VMScope::Timeline.dump(dump)
      ledger.shares
    end

    # Not on the main thread, which is never M:N.
    def perform(work)
      random = Random.new(seed)
      stretches = kinds.map { |kind| [kind.to_sym, (stretch * random.rand(1.0..2.0) * 1e9).round] }
      ledger = Ledger.new
      finish = ledger.now + CPU_NS
      randoms = Array.new(threads) { Random.new(random.rand(1 << 32)) }
      randoms.map { |own| Thread.new { rounds(work, ledger, finish) { stretches.shuffle(random: own) } } }.each(&:join)
      ledger
    end

    private

    def rounds(work, ledger, finish)
      yield.each { |kind, length| repeat(work, ledger, kind, length) if ledger.now < finish } while ledger.now < finish
      ledger.enter(nil)
    end

    def repeat(work, ledger, kind, length)
      start = ledger.enter(kind)
      work.call(kind)
      work.call(kind) while ledger.enter(kind) - start < length
    end
  end
end

Warning[:experimental] = false
puts JSON.generate(Samples::Program.new(**JSON.parse(ARGV.fetch(0), symbolize_names: true)).run)
