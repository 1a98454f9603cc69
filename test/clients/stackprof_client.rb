# frozen_string_literal: true

require_relative "helper"
require_relative "beside_recorder"
require "stackprof"

# Stackprof samples by a signal and a postponed job.
class StackprofClient < ClientTest
  include BesideRecorder

  def test_by_the_wall_clock_beside_the_recorder = assert_both_are_right { profile(:wall) }
  def test_by_cpu_time_beside_the_recorder = assert_both_are_right { profile(:cpu) }

  private

  # Each frame counts the samples in which it was innermost, and those in which it was anywhere.
  def profile(mode)
    result = StackProf.run(mode:, interval: 1000) { mixed_work }
    assert_operator result.fetch(:samples), :>, 100
    works = result.fetch(:frames).values.select { |frame| frame[:name].end_with?(*SHARES.keys) }
    samples = works.map { |frame| [[frame[:name]], frame[:total_samples]] }
    samples << [[], result.fetch(:samples) - samples.sum(&:last)]
  end
end
