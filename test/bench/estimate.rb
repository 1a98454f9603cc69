# frozen_string_literal: true

module Bench
  # A figure from independent readings, with its 95% confidence interval. It is their mean without the highest
  # and the lowest tenth, as a shared host now and then takes the CPU away. The interval is Tukey and McLaughlin's.
  class Estimate
    TRIM = 0.1
    LEAST = 12
    HALF_A_POINT = 0.005

    # Takes readings from the block until the figure is known to within half a point, or `seconds` are over.
    def self.resolve(seconds:, &)
      finish = Bench.now + seconds
      readings = Array.new(LEAST, &)
      readings << yield(readings.size) while new(readings).margin > HALF_A_POINT && Bench.now < finish
      new(readings)
    end

    def initialize(readings)
      @sorted = readings.sort
      @cut = (count * TRIM).floor
      @kept = @sorted[@cut...(count - @cut)]
    end

    def count = @sorted.size
    def value = @kept.sum.fdiv(@kept.size)

    # Half the width of the interval.
    def margin
      clamped = @sorted.map { |reading| reading.clamp(@kept.first, @kept.last) }
      mean = clamped.sum.fdiv(count)
      student * Math.sqrt(clamped.sum { |reading| (reading - mean)**2 } / (@kept.size * (@kept.size - 1)))
    end

    def percent = show("%.2f%%", 100)

    def show(style, scale = 1)
      figure, low, high = [value, value - margin, value + margin].map { |number| format(style, number * scale) }
      "#{figure} (95% interval #{low} to #{high}, from #{count} readings)"
    end

    private

    # Student's t for 95%, to within 1% from 6 degrees of freedom.
    def student = 1.96 + (2.4 / (@kept.size - 1)) + (3.0 / ((@kept.size - 1)**2))
  end

  def self.now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

  # Prints whether a target is met, and returns that.
  def self.verdict(met, text) = met.tap { puts "#{met ? "met   " : "MISSED"}  #{text}" }
end
