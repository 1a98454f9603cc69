# frozen_string_literal: true

require_relative "contender"

module Bench
  # Measures the share of its throughput that an endpoint keeps with the recorders on.
  #
  # A shared host's speed changes from one second to the next by far more than 1%, so two servers, one of them
  # recording, take turns at short batches on one CPU. A process also has a speed of its own, from where its memory
  # happens to lie. So the two then change roles, and one reading is the geometric mean of both halves.
  class Crossover
    # `batch` is the requests of a turn, and `turns` those of a half. `warm_up` is the turns before the first half,
    # and `seconds` the time allowed. `setting` is one of Switch's. A row with no target shows where a cost lies.
    Endpoint = Data.define(:title, :path, :setting, :batch, :turns, :warm_up, :seconds, :target)

    def initialize(*servers)
      CPUs.pin(Process.pid, CPUs::ALL.first)
      @contenders = servers.map { |server| Contender.new(server) }
    end

    # Returns whether the target is met.
    def measure(endpoint)
      @endpoint = endpoint
      warm_up
      @times = []
      kept = Estimate.resolve(seconds: endpoint.seconds) { reading }
      @contenders.each(&:verify) if endpoint.target
      show(kept)
    end

    private

    # Both begin with the middleware, as a real server does. If it is first called from code that is compiled
    # already, YJIT can leave it to the interpreter for good, on stock too.
    def warm_up
      @contenders.each do |contender|
        contender.switch(@endpoint.setting)
        contender.connect { @endpoint.warm_up.times { contender.batch(@endpoint.path, @endpoint.batch) } }
      end
      @contenders.permutation { |recording, plain| half(recording, plain, @endpoint.warm_up / 2) }
    end

    def reading
      halves = @contenders.permutation.map { |recording, plain| half(recording, plain, @endpoint.turns) }
      @times << halves.transpose.map { |seconds| seconds.sum * 1e6 / (2 * @endpoint.turns * @endpoint.batch) }
      Math.sqrt(halves.map { |with, without| without / with }.reduce(:*))
    end

    # Returns the seconds that each took. The first turns do not count, as a new recording has yet to meet its stacks.
    def half(recording, plain, turns)
      plain.switch(:off)
      recording.switch(@endpoint.setting)
      recording.connect do
        plain.connect do
          Array.new(turns + (turns / 4)) { [recording, plain].map { _1.batch(@endpoint.path, @endpoint.batch) } }
        end
      end.last(turns).transpose.map(&:sum)
    end

    def show(kept)
      puts "", @endpoint.title
      puts "  a request, without: #{Estimate.new(@times.map(&:last)).show("%.1f us")}"
      puts "  added to it:        #{Estimate.new(@times.map { |with, without| with - without }).show("%.1f us")}"
      puts "  The time ran out before half a point was resolved." if kept.margin > Estimate::HALF_A_POINT
      judge(kept, @endpoint.target)
    end

    def judge(kept, target)
      text = "it keeps #{kept.percent}"
      return Bench.verdict(kept.value >= target, "#{text}, at least #{(target * 100).round}%") if target

      puts "        #{text}"
      true
    end
  end
end
