# frozen_string_literal: true

# Usage: ruby puma.rb
# Measures Puma's throughput with VMScope::Rack and everything on, as a share of that with nothing on.
# Fails if a target is missed. It needs the gems of clients/gems.txt.

require "tmpdir"
require_relative "../clients/puma_server"
require_relative "puma/crossover"

EMPTY = Bench::Crossover::Endpoint.new(title: "An empty handler, with everything on", path: "/", setting: :everything,
                                       batch: 300, turns: 8, warm_up: 10, seconds: 50, target: 0.92)
ENDPOINTS = [
  EMPTY.with(title: "Read 200 JSON records from a file, sort them and render them by ERB, with everything on",
             path: "/products", batch: 48, turns: 24, warm_up: 20, seconds: 120, target: 0.98),
  EMPTY,
  EMPTY.with(title: "An empty handler, with the defaults", setting: :defaults, target: nil),
  EMPTY.with(title: "An empty handler, with only a fixed Server-Timing header", setting: :fixed_header, target: nil)
].freeze

def serve(&)
  Dir.mktmpdir do |folder|
    PumaServer.run(File.join(__dir__, "puma/app.ru"), env: { "RUBY_YJIT_ENABLE" => "1" }, chdir: folder, &)
  end
end

$stdout.sync = true
puts "Puma with 8 threads and YJIT, under #{Bench::Contender::CONNECTIONS} connections"
verdicts = serve do |first|
  serve { |second| ENDPOINTS.map { |endpoint| Bench::Crossover.new(first, second).measure(endpoint) } }
end
exit verdicts.all?
