# frozen_string_literal: true

module VMScope
  class Report
    # Which span a thread is in. A span belongs to the fiber that began it: it is set aside while that
    # fiber is parked, and it covers the fibers that its own resumes.
    class SpanStack
      # The index of the innermost span's name, or 0.
      attr_reader :name

      def initialize(spans)
        @open = spans
        @resumers = []
        @parked = {}
        @left = @left_at = 0
        @name = spans.last&.name_index || 0
      end

      def begin_span(span) = @open << span

      def call_fiber(fiber)
        @resumers << [@open, @outer]
        @outer = @open.last || @outer
        @open = @parked.delete(fiber) || []
      end

      def return_fiber(fiber)
        @parked[fiber] = @open unless @open.empty?
        @open, @outer = @resumers.pop || [[], nil]
      end

      # What #name is to be after one of the above, or after the end of a span, which need not be the innermost.
      def next_name(time)
        @open.pop while (span = @open.last) && span.to <= time
        span ||= @outer
        span && span.to > time ? span.name_index : 0
      end

      def rename(time)
        @left = @name
        @left_at = time
        @name = next_name(time)
      end

      # A woken thread is ready only a little later, by when its waker may have left its span.
      def latest_since(time) = @name.zero? && @left_at > time ? @left : @name
    end
    private_constant :SpanStack
  end
end
