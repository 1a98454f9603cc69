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

      def initialize(frames)
        @frames = frames
        @borrowed = []
      end

      # The position of the application's innermost frame that does more than pass work on, or nil.
      def application(stack)
        borrowed = @borrowed.clear
        index = 0
        while index < stack.size
          entry = @frames[stack[index]]
          if entry.application
            index = lender(stack, index, borrowed) || past_middleware(stack, index) || past_launch(stack, index) ||
                    (return index)
          else
            return if entry.call && entry.method_name == RACK

            note_block(entry, borrowed) if entry.library
            index += 1
          end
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
        found = gem = nil
        stack.each_with_index do |number, index|
          entry = @frames[number]
          next unless (own = entry.source.gem)
          break unless own == (gem ||= own)

          found = index if found.nil? || (entry.useful && !entry.block)
          break if entry.call
        end
        found
      end

      private

      # Keeps in +borrowed+ the homes of the library's blocks whose method has yet to be seen.
      def note_block(entry, borrowed)
        if entry.block
          borrowed << entry.home
        elsif !borrowed.empty?
          borrowed.delete(entry.home)
        end
      end

      # An around_action yields to a block that the library lent it. That block works for the method it is written in.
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

        home = (index...stack.size).find { |at| @frames[stack[at]].then { _1.home == entry.home && !_1.block } }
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
        return unless index.positive?

        callee = @frames[stack[index - 1]]
        starts = callee.library && STARTS.match?(callee.method_name)
        index + 1 if starts || (LAUNCHER.match?(entry.frame.path) && LOADS.match?(callee.method_name))
      end
    end
  end
end
