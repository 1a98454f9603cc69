# frozen_string_literal: true

require "vmscope/output/notation"

module VMScope
  module Output
    # The finding about the queue before the application, in sentences.
    module QueueText
      ALL_BUSY = { 1 => "The one thread was busy", 2 => "Both threads were busy" }.freeze
      ADVICE = { "threads" => "so more threads would help, if what they wait for can serve more at once",
                 "processes" => "so more processes would help, and more threads would not" }.freeze

      class << self
        def of(finding, queue) = "#{[opening(finding, queue), busy(queue), gvl(queue)].compact.join(". ")}."

        private

        def opening(finding, queue)
          count = finding[:count]
          queued, wall = finding.values_at(:ns, :wall_ns).map { |time| Notation.duration(time / count) }
          spread = " on average and up to #{Notation.duration(queue[:longest_ns])}" if count > 1
          "#{Notation.count(count)} of #{Notation.plural(finding[:out_of] || count, "request")} " \
            "#{count == 1 ? "was" : "were"} queued before the application, " \
            "for #{queued}#{spread}, and then took #{wall}"
        end

        def busy(queue)
          return unless queue[:all_busy]

          ALL_BUSY.fetch(queue[:threads]) { |count| "All #{Notation.count(count)} threads were busy" }
        end

        def gvl(queue)
          length = queue[:length_ns]
          if queue[:advice] == "cpu"
            return "The GVL's holder was off the CPU for #{Notation.percent(queue[:off_cpu_ns], length)} of that " \
                   "time, so the process needs more of a CPU"
          end

          held = "The GVL was held for #{Notation.percent([queue[:gvl_ns], length].min, length)} of that time"
          [held, ADVICE[queue[:advice].to_s]].compact.join(", ")
        end
      end
    end
  end
end
