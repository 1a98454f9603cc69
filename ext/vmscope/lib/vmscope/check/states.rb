# frozen_string_literal: true

module VMScope
  class Check
    # Each thread follows the graph of GVL events, and at most one thread of a Ractor is running.
    class States
      # Each event, with the state that it leads to and those that it may come from.
      GRAPH = {
        started: [:started, %i[absent]],
        ready: [:ready, %i[started suspended]],
        resumed: [:running, %i[ready]],
        suspended: [:suspended, %i[running]],
        exited: [:exited, %i[started suspended]]
      }.freeze

      def initialize(dump, &complain)
        @threads = dump.threads
        @complain = complain
        @states = @threads.transform_values(&:state)
        @holders = {}
        @states.each { |thread_id, state| take_gvl(thread_id) if state == :running }
      end

      def of(thread_id) = @states[thread_id]

      # The running thread of this thread's Ractor, or nil.
      def holder(thread_id) = @holders[ractor(thread_id)]

      def check(kind, thread_id, _first, _second)
        state, origins = GRAPH[kind]
        return unless state && origins

        previous = @states.fetch(thread_id)
        @complain.call(thread_id, "#{kind} while #{previous}") unless origins.include?(previous)
        @states[thread_id] = state
        @holders.delete(ractor(thread_id)) if holder(thread_id) == thread_id
        take_gvl(thread_id) if state == :running
      end

      private

      def ractor(thread_id) = @threads.fetch(thread_id).ractor

      def take_gvl(thread_id)
        other = holder(thread_id)
        @complain.call(thread_id, "running beside thread #{other} in Ractor #{ractor(thread_id)}") if other
        @holders[ractor(thread_id)] = thread_id
      end
    end
  end
end
