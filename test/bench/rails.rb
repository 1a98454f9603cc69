# frozen_string_literal: true

# Usage: ruby rails.rb
# Measures the throughput of an ordinary page of the clients' Rails app with VMScope::Rack at its defaults, as a
# share of that with nothing on. Fails if it misses the target. It needs PostgreSQL, and the gems of clients/gems.txt.

require_relative "../clients/faults/database"
require_relative "../clients/faults/server"
require_relative "puma/crossover"

PAGE = Bench::Crossover::Endpoint.new(title: "A Rails page: four queries, and a template with 20 partials",
                                      path: "/products", batch: 16, warm_up: 30, seconds: 170, target: 0.99)

def serve(database, &) = Faults::Server.run(database, rackup: File.join(__dir__, "puma/store.ru"), vmscope: false, &)

$stdout.sync = true
puts "Puma with 8 threads, YJIT and the default settings, under #{Bench::Contender::CONNECTIONS} connections"
CPUs.pin(Process.pid, CPUs::ALL.first) # and so PostgreSQL
met = Faults::Database.run do |database|
  serve(database) { |first| serve(database) { |second| Bench::Crossover.new(first, second).measure(PAGE) } }
end
exit met
