# frozen_string_literal: true

module VMScope
  class Check
    # One guarantee. It is shown every event through #check, and yields each violation's thread and message.
    class Rule
      def initialize(dump, states, &complain)
        @dump = dump
        @states = states
        @complain = complain
      end

      private

      def complain(thread_id, message) = @complain.call(thread_id, message)

      def require_gvl(kind, thread_id)
        state = @states.of(thread_id)
        complain(thread_id, "#{kind} while #{state}, without the GVL") unless state == :running
      end
    end
  end
end
