# frozen_string_literal: true

require "vmscope/output/notation"

module VMScope
  module Output
    # What a report rests on, in words: the time that the dump covers, and how much of the running time was sampled.
    module CoverageText
      class << self
        def window(report)
          window = report[:window]
          counts = { "thread" => window[:threads], "span" => window[:spans], "sample" => window[:samples],
                     "event" => window[:events] }
          ["pid #{report[:process][:pid]}", length(window, report[:process][:started_at]), Notation.counts(counts),
           *losses(window)].join(", ")
        end

        def running(running)
          unknown, off_cpu = [running[:unknown_ns], running[:off_cpu_ns]].map do |time|
            Notation.duration(time) if time * 100 > running[:ns]
          end
          ["Threads ran for #{Notation.duration(running[:ns])} on the CPU, with " \
           "#{Notation.plural(running[:samples], "sample")}.", ("Line unknown for #{unknown} of it." if unknown),
           ("For another #{off_cpu} they were #{Notation::OFF_CPU}." if off_cpu)].compact.join(" ")
        end

        private

        def length(window, started_at)
          exact = "#{Notation.duration(window[:end_ns] - window[:start_ns])} from #{started_at}"
          history = window[:start_ns] - window[:history_start_ns]
          history.zero? ? exact : "#{Notation.duration(history)} of summarised history and then #{exact}"
        end

        def losses(window)
          { "older event" => window[:dropped_events], "short span" => window[:skipped_spans] }
            .filter_map { |noun, number| "#{Notation.plural(number, noun)} dropped" if number.positive? }
        end
      end
    end
  end
end
