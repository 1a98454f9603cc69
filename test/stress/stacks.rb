# frozen_string_literal: true

module Stress
  # Stacks that are hard to record. Each method runs its block at the top of one.
  module Stacks
    # A level is one frame, or three with a block and a C method. The recorder keeps 1,024 frames whole.
    MAX_LEVELS = 1200

    class << self
      def descend(random, levels = random.rand(MAX_LEVELS), &block)
        return yield if levels.zero?
        return descend(random, levels - 1, &block) unless random.rand(8).zero?

        catch { descend(random, levels - 1, &block) }
      end

      # The class, its method and their code become garbage, while the recorder may still know them.
      def in_new_code(random, &)
        name = "work#{random.rand(1000)}"
        owner = Class.new
        owner.class_eval("def #{name} = yield", "#{name}.rb", random.rand(1..5000)) # rubocop:disable Style/EvalWithLocation
        owner.new.public_send(name, &)
      end
    end
  end
end
