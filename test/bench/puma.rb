# frozen_string_literal: true

# Usage: ruby puma.rb
# Measures Puma's throughput with VMScope::Rack and everything on, as a share of that with nothing on.
# Fails if a target is missed. It needs the gems of clients/gems.txt.

require "tmpdir"
require_relative "../clients/puma_server"
require_relative "puma/crossover"

ENDPOINTS = [
  Bench::Crossover::Endpoint.new(title: "A page: read 200 JSON records from a file, sort them, render them by ERB",
                                 path: "/products", batch: 48, warm_up: 20, seconds: 100, target: 0.98),
  Bench::Crossover::Endpoint.new(title: "An empty handler",
                                 path: "/", batch: 300, warm_up: 10, seconds: 50, target: 0.92)
].freeze

def serve(&)
  Dir.mktmpdir do |folder|
    PumaServer.run(File.join(__dir__, "puma/app.ru"), env: { "RUBY_YJIT_ENABLE" => "1" }, chdir: folder, &)
  end
end

$stdout.sync = true
puts "Puma with 8 threads, YJIT and everything on, under #{Bench::Contender::CONNECTIONS} connections"
verdicts = serve do |first|
  serve { |second| ENDPOINTS.map { |endpoint| Bench::Crossover.new(first, second).measure(endpoint) } }
end
exit verdicts.all?
