# frozen_string_literal: true

module VMScope
  class Check
    # Why a thread suspended, who woke it, and whether it had to wait, agree with the events around them.
    class Causes < Rule
      # A thread that gives way waits for nothing but the GVL.
      YIELDS = %i[preempted pass].freeze

      def initialize(dump, states)
        super
        @reasons = dump.threads.transform_values(&:reason)
      end

      def check(kind, thread_id, first, second)
        case kind
        when :suspended then @reasons[thread_id] = first
        when :ready then ready(thread_id, first, second)
        when :exited then exited(thread_id)
        end
      end

      private

      def ready(thread_id, waker, contended)
        complain(thread_id, "ready after it suspended to exit") if waiting_for(thread_id) == :exit
        holder = @states.holder(thread_id)
        if holder && holder != thread_id && !contended
          complain(thread_id, "ready for a free GVL, which thread #{holder} holds")
        end
        objection = waker && objection_to(waker, thread_id)
        complain(thread_id, "woken by thread #{waker}, #{objection}") if objection
      end

      def objection_to(waker, thread_id)
        return "which is itself" if waker == thread_id
        return "which has not started" if @states.of(waker) == :absent
        return "though it is new" if @states.of(thread_id) == :started

        "though it only gave way (#{waiting_for(thread_id)})" if YIELDS.include?(waiting_for(thread_id))
      end

      def exited(thread_id)
        reason = waiting_for(thread_id)
        complain(thread_id, "exited while suspended for #{reason}") if reason && reason != :exit
      end

      def waiting_for(thread_id) = (@reasons[thread_id] if @states.of(thread_id) == :suspended)
    end
  end
end
