# frozen_string_literal: true

module VMScope
  class Dump
    # The stacks of a dump. A text or a frame becomes an object when it is first asked for.
    class Stacks
      def initialize(reader)
        @reader = reader
        @texts = {}
        @frames = {}
        @locations = {}
      end

      def frame(number)
        @frames[number] ||= @reader.frame(number).then do |type, path, line, label|
          Trace::Frame.new(type, text(path), line, text(label))
        end
      end

      def frames_by_path
        @reader.frames_by_path.each_with_object({}) { |(path, frames), all| (all[text(path)] ||= []).concat(frames) }
      end

      def location(id)
        stack = @reader.stack_number(id)
        @locations.fetch(stack) { @locations[stack] = backtrace(@reader.stack(stack).map { frame(_1) }) }
      end

      private

      def text(number) = @texts[number] ||= @reader.text(number)

      # As in Ruby's backtraces, a C method has the path and the line of the Ruby code that called it.
      def backtrace(frames)
        outer = nil #: Frame?
        backtrace = frames.reverse.map do |frame|
          outer = case frame.type
                  when :ruby then Frame.new(frame.path, frame.line, frame.label)
                  when :c then Frame.new(outer&.path || "", outer&.line || 0, frame.label)
                  else Frame.new("", 0, "(#{frame.line} frames left out)")
                  end
        end
        backtrace.reverse.freeze unless backtrace.empty?
      end
    end
  end
end
