# frozen_string_literal: true

module VMScope
  class Check
    # A sample and time off the CPU come from a running thread outside the GC, and a pause ends a step of the GC.
    class Samples < Rule
      def initialize(dump, states)
        super
        # A thread with no entry has had no event yet, so the dump may have begun inside one of its pauses.
        @collecting = {}
        @pauses = {}
      end

      def check(kind, thread_id, fields)
        check_exit(kind, thread_id, fields)
        case kind
        when :sample then sample(thread_id, fields)
        when :off_cpu then require_ruby_code(kind, thread_id)
        when :pause then pause(thread_id, fields)
        end
        @collecting[thread_id] = kind == :gc_enter || (@collecting[thread_id] && kind != :gc_exit) || false
      end

      private

      def require_ruby_code(kind, thread_id)
        require_gvl(kind, thread_id)
        complain(thread_id, "#{kind} within a GC pause") if @collecting[thread_id]
      end

      def sample(thread_id, fields)
        require_ruby_code(:sample, thread_id)
        complain(thread_id, "a sample stands for no time") if fields[:ticks].zero? || fields[:weight].zero?
        complain(thread_id, "a sample's first tick is after its last") if fields[:first] < fields[:last]
      end

      def pause(thread_id, fields)
        return complain(thread_id, "pause outside the GC") if @collecting[thread_id] == false

        @pauses[thread_id] = fields
      end

      def check_exit(kind, thread_id, fields)
        pause = @pauses.delete(thread_id) or return
        return complain(thread_id, "#{kind} where the gc_exit of a pause was due") unless kind == :gc_exit

        complain(thread_id, "a pause of run #{pause[:run]} ends in run #{fields[:run]}") if pause[:run] != fields[:run]
      end
    end
  end
end
