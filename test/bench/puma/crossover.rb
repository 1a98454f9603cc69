# frozen_string_literal: true

require_relative "contender"

module Bench
  # Measures the share of its throughput that an endpoint keeps with the recorders on.
  #
  # A shared host's speed changes from one second to the next by far more than 1%, so two servers, one of them
  # recording, take turns at short batches on one CPU. A process also has a speed of its own, from where its memory
  # happens to lie. So the two then change roles, and one reading is the geometric mean of both halves.
  class Crossover
    TURNS = 8

    # `batch` is the requests of a turn, `warm_up` the turns before any counts, and `seconds` the time allowed.
    Endpoint = Data.define(:title, :path, :batch, :warm_up, :seconds, :target)

    def initialize(*servers)
      CPUs.pin(Process.pid, CPUs::ALL.first)
      @contenders = servers.map { |server| Contender.new(server) }
    end

    # Returns whether the target is met.
    def measure(endpoint)
      @endpoint = endpoint
      @contenders.permutation { |recording, plain| half(recording, plain, endpoint.warm_up / 2) }
      @times = []
      kept = Estimate.resolve(seconds: endpoint.seconds) { reading }
      @contenders.each(&:verify)
      show(kept)
    end

    private

    def reading
      halves = @contenders.permutation.map { |recording, plain| half(recording, plain, TURNS) }
      @times << halves.transpose.map { |seconds| seconds.sum * 1e6 / (2 * TURNS * @endpoint.batch) }
      Math.sqrt(halves.map { |with, without| without / with }.reduce(:*))
    end

    # Returns the seconds that each took. The first turn does not count, as a new recording has yet to meet its stacks.
    def half(recording, plain, turns)
      plain.switch(false)
      recording.switch(true)
      recording.connect do
        plain.connect do
          Array.new(turns + 1) { [recording, plain].map { _1.batch(@endpoint.path, @endpoint.batch) } }
        end
      end.drop(1).transpose.map(&:sum)
    end

    def show(kept)
      puts "", @endpoint.title
      puts "  a request, without: #{Estimate.new(@times.map(&:last)).show("%.1f us")}"
      puts "  added to it:        #{Estimate.new(@times.map { |with, without| with - without }).show("%.1f us")}"
      puts "  The time ran out before half a point was resolved." if kept.margin > Estimate::HALF_A_POINT
      target = @endpoint.target
      Bench.verdict(kept.value >= target, "it keeps #{kept.percent}, at least #{(target * 100).round}%")
    end
  end
end
