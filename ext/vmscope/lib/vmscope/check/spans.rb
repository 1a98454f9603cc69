# frozen_string_literal: true

module VMScope
  class Check
    # A span begins once and then ends once, in one running thread. The dump may lack either end.
    class Spans < Rule
      def initialize(dump, states)
        super
        # The thread of each span that has been seen, and nil once it has ended.
        @threads = {}
      end

      def check(kind, thread_id, span, _second)
        case kind
        when :span_begin then open_span(thread_id, span)
        when :span_end then close_span(thread_id, span)
        end
      end

      private

      def open_span(thread_id, span)
        require_gvl(:span_begin, thread_id)
        complain(thread_id, "span #{span} begins, but was seen before") if @threads.key?(span)
        @threads[span] = thread_id
      end

      def close_span(thread_id, span)
        require_gvl(:span_end, thread_id)
        owner = @threads.fetch(span, thread_id)
        if owner.nil?
          complain(thread_id, "span #{span} ends twice")
        elsif owner != thread_id
          complain(thread_id, "span #{span} ends, but began in thread #{owner}")
        end
        @threads[span] = nil
      end
    end
  end
end
