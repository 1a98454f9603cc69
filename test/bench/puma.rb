# frozen_string_literal: true

# Usage: ruby puma.rb
# Measures Puma's throughput with VMScope::Rack and everything on, as a share of that without the
# library. Fails if the median is under the target. It needs wrk, and the gems of clients/gems.txt.
#
# A shared host's speed changes from one second to the next by far more than 1%. So in each pair of
# bursts both servers are under load, and take turns on one CPU in short slices. A process also has a
# speed of its own, from where its memory happens to lie, so the servers are replaced several times.

require_relative "puma/contender"

module Bench
  # The pairs of bursts, and their figures.
  class Puma
    TARGET = 0.99
    GENERATIONS = 10
    SLICE = 0.02

    # `pairs` is for each generation, and `slices` for each server in a pair.
    Endpoint = Data.define(:title, :path, :pairs, :slices)
    PAGE = Endpoint.new("A page: read 200 JSON records from a file, sort them, render them by ERB", "/products", 3, 45)
    EMPTY = Endpoint.new("An empty handler", "/", 1, 30)
    WARM_UP_SLICES = 15

    def initialize = @pairs = { PAGE => [], EMPTY => [] }

    # Returns whether the target is met.
    def run
      puts "Puma with 8 threads and YJIT on CPU #{Contender::CPUS.last}, and wrk with #{Contender::CONNECTIONS} " \
           "connections on CPU #{Contender::CPUS.first}. Median (quartiles; least and most)."
      Contender.pin(Process.pid, Contender::CPUS.first)
      GENERATIONS.times { |index| generation([false, true].rotate(index)) }
      @pairs.each { |endpoint, pairs| show(endpoint, pairs) }
      verdict(quantile(shares(@pairs.fetch(PAGE)), 0.5))
    end

    private

    def generation(order)
      Contender.run(vmscope: order.first) do |first|
        Contender.run(vmscope: order.last) do |second|
          @pairs.each do |endpoint, pairs|
            pair(first, second, endpoint.path, WARM_UP_SLICES)
            endpoint.pairs.times { pairs << order.zip(pair(first, second, endpoint.path, endpoint.slices)).to_h }
          end
        end
      end
    end

    def pair(first, second, path, slices)
      other = nil
      one = first.burst(path) do
        other = second.burst(path) { slices.times { [first, second].each { |contender| contender.slice(SLICE) } } }
      end
      [one, other]
    end

    def shares(pairs) = pairs.map { |pair| pair[true].rate / pair[false].rate }

    def show(endpoint, pairs)
      puts "", "#{endpoint.title}: #{pairs.size} pairs"
      row "requests a second, without", "%.0f", (pairs.map { |pair| pair[false].rate })
      row "requests a second, with", "%.0f", (pairs.map { |pair| pair[true].rate })
      row "throughput kept, %", "%.2f", (shares(pairs).map { |share| share * 100 })
      row "CPU a request without, us", "%.1f", (pairs.map { |pair| pair[false].cpu_us })
      row "CPU added to a request, us", "%.1f", (pairs.map { |pair| pair[true].cpu_us - pair[false].cpu_us })
    end

    def row(label, style, values)
      median, low, high, least, most = [0.5, 0.25, 0.75, 0, 1].map { |rank| format(style, quantile(values, rank)) }
      puts "  #{label.ljust(28)}#{median.rjust(8)}  (#{low} to #{high}; #{least} and #{most})"
    end

    def quantile(values, rank)
      position = (values.size - 1) * rank
      below, above = values.sort.values_at(position.floor, position.ceil)
      below + ((above - below) * (position % 1))
    end

    def verdict(share)
      met = share >= TARGET
      puts "", "#{met ? "met   " : "MISSED"}  the page keeps #{format("%.4f", share)} of its throughput, " \
               "at least #{TARGET}"
      met
    end
  end
end

$stdout.sync = true
exit Bench::Puma.new.run
