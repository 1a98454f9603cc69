# frozen_string_literal: true

require_relative "grammar"

module Balance
  # Writes the body of a subclass of Program. A method calls only later ones, so every program ends.
  class Generator
    METHODS = 6
    DEPTH = 3

    def initialize(seed)
      @random = Random.new(seed)
    end

    def source
      Array.new(METHODS) do |index|
        @index = index
        form, jumps = pick(Grammar::DEFINITIONS.to_a)
        "#{fill(form.gsub("NAME", "m#{index}"), jumps, DEPTH)}\n"
      end.join
    end

    private

    def pick(choices) = choices.sample(random: @random)

    def fill(form, jumps, depth)
      form.gsub(/EXPR|BLOCK|PLAIN|DEFAULT|METHOD/) do |hole|
        next "m#{@random.rand((@index + 1)..METHODS)}" if hole == "METHOD"

        allowed = { "EXPR" => jumps, "BLOCK" => jumps | [:block], "PLAIN" => [], "DEFAULT" => [:return] }.fetch(hole)
        "(#{fill(form_for(allowed, depth), allowed, depth - 1)})"
      end
    end

    def form_for(jumps, depth)
      return pick(Grammar::FORMS) if @random.rand(DEPTH + 1) < depth

      case @random.rand(200)
      when 0 then pick(Grammar::RARE)
      when 1..40 then pick(Grammar::EXITS)
      when 41..80 then pick(Grammar::JUMPS.values_at(*jumps).flatten) || "nil"
      else pick(Grammar::LEAVES)
      end
    end
  end
end
