# frozen_string_literal: true

module VMScope
  class Check
    # A thread's GC events come in pairs with nothing of its own between them, and GC.count never falls.
    class Pauses < Rule
      def initialize(dump, states)
        super
        # The event that must come next, or nil. A thread with no entry has had no event yet, so the
        # dump may have begun inside one of its pairs.
        @awaited = {}
        @count = 0
      end

      def check(kind, thread_id, first, _second)
        check_pairing(kind, thread_id)
        @awaited[thread_id] = nil
        case kind
        when :gc_enter then enter(thread_id)
        when :gc_exit then leave(thread_id, first)
        when :gc_stop then stop(thread_id)
        end
      end

      private

      def check_pairing(kind, thread_id)
        return unless @awaited.key?(thread_id)

        awaited = @awaited[thread_id]
        if awaited
          complain(thread_id, "#{kind} where #{awaited} was due") unless kind == awaited
        elsif kind == :gc_exit || kind == :gc_continue # rubocop:disable Style/MultipleComparison
          complain(thread_id, "#{kind} ends no pause")
        end
      end

      def enter(thread_id)
        require_gvl(:gc_enter, thread_id)
        @awaited[thread_id] = :gc_exit
      end

      def leave(thread_id, count)
        complain(thread_id, "GC.count fell from #{@count} to #{count}") if count < @count
        @count = count
      end

      # A thread that has been given the GVL is stopped before it is resumed.
      def stop(thread_id)
        require_gvl(:gc_stop, thread_id) unless @states.of(thread_id) == :ready
        @awaited[thread_id] = :gc_continue
      end
    end
  end
end
