# frozen_string_literal: true

module VMScope
  module Analysis
    # Picks the frame of a stack that answers for its time. A stack is the numbers of its frames, innermost first.
    class Blame
      RACK = "VMScope::Rack#call"
      SERVER = /handle_request\z|process_client\z/
      LAUNCHER = %r{(?:\A|/)(?:(?:s?bin|exe)/[^/]+|config\.ru)\z}
      LOADS = /(?:\A|[#.])(?:load|require|require_relative|replace_require|activate_and_load_bin_path)\z/
      STARTS = /(?:CLI|Cli|Command|Launcher|Server|Application|Handler::\w+)[#.](?:run!?|start!?|invoke)\z/
      # Libraries whose work is always another's.
      HELPERS = %w[benchmark concurrent-ruby delegate forwardable monitor set singleton timeout].freeze

      def initialize(frames)
        @frames = frames
        @borrowed = []
      end

      # The position of the application's innermost frame that does more than pass work on, or nil.
      def application(stack)
        borrowed = @borrowed.clear
        index = next_application(stack, 0, borrowed)
        while index
          further = lender(stack, index, borrowed) || past_middleware(stack, index) || past_launch(stack, index)
          return index unless further

          index = next_application(stack, further, borrowed)
        end
      end

      # What the frame at +index+ was inside: the outermost useful method of a library, or else of Ruby's own.
      def inside(stack, index)
        builtin = nil #: Frames::Entry?
        while (index -= 1) >= 0
          entry = @frames[stack[index]]
          next unless entry.useful
          return entry if entry.library

          builtin ||= entry
        end
        builtin
      end

      # For a stack with no frame of the application's: where the library that was at work was entered.
      # A Rack handler is such a place, as all that is outside it only passes the request on.
      def library(stack)
        start = innermost_gem(stack) or return
        within_gem(stack, start).reverse.find { |at| @frames[stack[at]].then { _1.useful && !_1.block } } || start
      end

      private

      def innermost_gem(stack)
        stack.index { |number| @frames[number].source.gem&.then { |gem| !HELPERS.include?(gem) } } ||
          stack.index { |number| @frames[number].source.gem }
      end

      # The positions of the frames from +start+ outwards, for as long as no other gem comes between.
      def within_gem(stack, start)
        gem = @frames[stack[start]].source.gem
        (start...stack.size).each_with_object([]) do |index, found|
          entry = @frames[stack[index]]
          next if entry.source.gem.nil? || (index > start && HELPERS.include?(entry.source.gem))
          return found unless entry.source.gem == gem

          found << index
          return found if entry.call
        end
      end

      # What lies outside the Rack middleware is the server's.
      def next_application(stack, index, borrowed)
        while index < stack.size
          entry = @frames[stack[index]]
          return index if entry.application
          return if entry.call && entry.method_name == RACK

          note_block(entry, borrowed) if entry.library
          index += 1
        end
      end

      # Keeps in +borrowed+ the homes of the library's blocks whose method has yet to be seen.
      def note_block(entry, borrowed)
        if entry.block
          borrowed << entry.home
        elsif !borrowed.empty?
          borrowed.delete(entry.home)
        end
      end

      # The position of the method in which a borrowed block is written. An around_action yields to such a block,
      # which works for that method.
      def lender(stack, index, borrowed)
        return if borrowed.empty?

        while (index += 1) < stack.size
          entry = @frames[stack[index]]
          return index if !entry.block && borrowed.include?(entry.home)
        end
      end

      # A middleware is a #call that calls another, in a chain of them that a library or a server began.
      def past_middleware(stack, index)
        entry = @frames[stack[index]]
        return unless entry.call && index.positive? && @frames[stack[index - 1]].call

        home = lender(stack, index - 1, [entry.home])
        home + 1 if home && in_chain?(stack.drop(home + 1))
      end

      def in_chain?(callers)
        callers.each do |number|
          entry = @frames[number]
          return entry.call || SERVER.match?(entry.method_name) unless entry.application
          return false unless entry.call
          # What lies between a middleware's block and its method is of no account.
          return true if entry.block
        end
        false
      end

      # The line of a binstub or a script that starts a server or a command is under all that the program does.
      def past_launch(stack, index)
        entry = @frames[stack[index]]
        return unless entry.top_level?
        return index + 1 if entry.frame.line.zero?

        index + 1 if index.positive? && launch?(entry, @frames[stack[index - 1]])
      end

      def launch?(entry, callee)
        (callee.library && STARTS.match?(callee.method_name)) ||
          (LAUNCHER.match?(entry.frame.path) && LOADS.match?(callee.method_name))
      end
    end
  end
end
