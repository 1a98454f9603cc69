# frozen_string_literal: true

# Usage: ruby puma_scenario.rb cpu|gc|mutex DUMP
# Puts a few seconds of load on rack/shop.rb in the real Puma, and writes a dump of that time.
# It needs the gems of gems.txt.

require_relative "puma_server"

# Three ways for requests to be slow.
module PumaScenario
  APP = File.join(__dir__, "rack/shop.rb")

  # Each `culprits` connection asks for its path `rounds` times. Until they have finished, `carts`
  # other connections ask for /cart. `marker` is the comment on the line of APP that is to blame.
  Load = Data.define(:prepare, :culprits, :rounds, :carts, :marker)
  LOADS = {
    "cpu" => Load.new(prepare: [], culprits: ["/sales"], rounds: 6, carts: 3, marker: "the CPU-bound line"),
    "gc" => Load.new(prepare: ["/fill"], culprits: ["/photo"], rounds: 12, carts: 3, marker: "starts the GC"),
    "mutex" => Load.new(prepare: [], culprits: ["/checkout"] * 5, rounds: 12, carts: 2, marker: "the contended line")
  }.freeze
  MAX_CARTS = 1000

  class << self
    # Returns the dump's path.
    def record(name, dump, env: {})
      load = LOADS.fetch(name)
      env = env.merge("SCENARIO_DUMP" => File.expand_path(dump))
      PumaServer.run(File.join(__dir__, "rack/shop.ru"), env:) do |server|
        [*load.prepare, *load.culprits.uniq, "/cart", "/timeline/restart"].each { |path| server.get(path).value }
        apply(load, server)
        server.get("/timeline/dump").value
      end
      dump
    end

    def guilty_line(name) = File.foreach(APP).find_index { |line| line.include?(LOADS.fetch(name).marker) } + 1

    private

    def apply(load, server)
      culprits = load.culprits.map { |path| client(server, path, load.rounds) { true } }
      carts = Array.new(load.carts) { client(server, "/cart", MAX_CARTS) { culprits.any?(&:alive?) } }
      (culprits + carts).each(&:join)
    end

    def client(server, path, requests)
      Thread.new do
        server.connect do |http|
          requests.times do
            break unless yield

            http.get(path).value
            sleep 0.02
          end
        end
      end
    end
  end
end

if $PROGRAM_NAME == __FILE__
  unless ARGV.size == 2 && PumaScenario::LOADS.key?(ARGV[0])
    abort "Usage: #{$PROGRAM_NAME} #{PumaScenario::LOADS.keys.join("|")} DUMP"
  end
  puts PumaScenario.record(*ARGV)
end
