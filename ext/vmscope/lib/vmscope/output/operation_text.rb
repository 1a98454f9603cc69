# frozen_string_literal: true

require "vmscope/output/notation"

module VMScope
  module Output
    # An operation in words.
    module OperationText
      class << self
        # A finding's last sentence, or nil. The text comes last, as it can be long.
        def sentence(finding)
          operation = finding[:operation] or return
          spans = operation[:spans]
          count = operation[:count].fdiv(spans).round
          time = "#{Notation.duration(operation[:ns] / spans)}#{" on average" if spans > 1}"
          at = place(operation) unless same_line?(operation[:location], finding[:location])
          "#{deed(operation, count, time)}#{at}: #{Notation.plain(operation[:text])}"
        end

        # A row under a span.
        def row(operation)
          "#{Notation.count(operation[:count])} × #{Notation.plain(operation[:kind])}#{place(operation)}: " \
            "#{Notation.plain(operation[:text])}"
        end

        private

        def deed(operation, count, time)
          sql = operation[:kind] == "sql"
          noun = sql ? "query" : "#{Notation.plain(operation[:kind])} operation"
          return "One #{noun} took #{time}" if count <= 1

          "#{sql && operation[:repeated] ? "An N+1" : "It"} ran one #{noun} #{Notation.count(count)} times, in #{time}"
        end

        def place(operation) = operation[:location]&.then { |location| ", at #{Notation.frame(location)}" }
        def same_line?(one, other) = one&.values_at(:path, :line) == other&.values_at(:path, :line)
      end
    end
  end
end
