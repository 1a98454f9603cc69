# frozen_string_literal: true

require "vmscope/output/memory_text"
require "vmscope/output/notation"

module VMScope
  module Output
    # How one kind of a route's time differs between two runs, in sentences.
    module ChangeText
      DOUBTS = { "cpu" => "No line's share changed, and no other route shows that the machine kept its speed",
                 "off_cpu" => nil, "handoff" => nil }.freeze
      LOAD = "A busier machine or more load can explain that much"
      VERBS = { "gc" => "in runs that began at", "gvl_wait" => "behind" }.freeze

      class << self
        def change(change)
          size = "#{Notation.duration(change[:ns].abs)} (#{Notation.percent(change[:ns].abs, change[:own_ns])})"
          lines = change[:lines].map { |line| line(line, change) } + allocators(change)
          "#{["#{Notation.quote(change[:span])} is #{size} #{change[:direction]}: #{times(change)}",
              *(lines.empty? ? ["No line is shown to have the change"] : lines)].join(". ")}."
        end

        def unclear(shift)
          "#{["#{Notation.quote(shift[:span])}: #{times(shift)}", *DOUBTS.fetch(shift[:cause], LOAD),
              *allocators(shift)].join(". ")}."
        end

        def memory(change)
          measure = change[:measure]
          lines = change[:lines].map { |line| "The amount at #{place(line)} went from #{amounts(line, measure)}" }
          ["#{Notation.quote(change[:span])} allocates #{change[:direction]}: from " \
           "#{amount(change[:before], measure)} to #{amount(change[:after], measure)}",
           *(lines.empty? ? ["No line is shown to have the change"] : lines)].map { "#{_1}." }.join(" ")
        end

        def leak(finding) = "#{MemoryText.finding(finding)} That was not seen before."

        private

        def amount(amount, measure)
          measure == "allocations" ? Notation.plural(amount, "object") : "#{Notation.bytes(amount)} by malloc"
        end

        def amounts(line, measure)
          [line[:before], line[:after]].map do |side|
            side ? "#{amount(side[:amount], measure)} (#{Notation.plural(side[:samples], "sample")})" : "nothing"
          end.join(" to ")
        end

        def allocators(change) = (change[:allocators] || []).map { |line| allocator(line) }

        def allocator(line)
          "What #{Notation.quote(line[:span].to_s)} allocates at #{place(line)} went from " \
            "#{amounts(line, line[:measure])}"
        end

        def times(change)
          doing = Notation.doing(change[:state], change[:cause]).sub(Notation::OFF_CPU, "off the CPU")
          "its time #{doing} went from " \
            "#{Notation.duration(change[:before_ns])} to #{Notation.duration(change[:after_ns])}"
        end

        def line(line, change)
          times = [line[:before], line[:after]].map do |side|
            side ? "#{Notation.duration(side[:ns])} (#{Notation.evidence(side, change[:cause].to_s)})" : "nothing"
          end
          "The time #{VERBS.fetch(change[:state], "at")} #{place(line)} went from #{times.join(" to ")}"
        end

        def place(line)
          location = line[:location]
          return "one of the like lines of #{method_of(location)}" if line[:doubtful]
          return "#{Notation.location(location)}, as it was before," unless line[:after]

          earlier = line.dig(:before, :location, :line)
          "#{Notation.location(location)}#{", which was line #{earlier}," if earlier && earlier != location[:line]}"
        end

        def method_of(location) = Notation.plain("#{location[:label]} in #{location[:short_path]}")
      end
    end
  end
end
