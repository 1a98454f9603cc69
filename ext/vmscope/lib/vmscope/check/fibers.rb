# frozen_string_literal: true

module VMScope
  class Check
    # A thread's fiber calls and returns are the pushes and pops of one stack.
    class Fibers < Rule
      def initialize(dump, states)
        super
        # A thread that was there before the dump has the depth that its first fiber event implies.
        @depths = dump.threads.select { |_, thread| %i[absent started].include?(thread.state) }.transform_values { 0 }
        # The fibers that were pushed within the dump.
        @stacks = Hash.new { |stacks, thread_id| stacks[thread_id] = [] }
      end

      def check(kind, thread_id, fiber, depth)
        case kind
        when :fiber_call
          move(kind, thread_id, depth - 1, depth)
          @stacks[thread_id].push(fiber)
        when :fiber_return
          move(kind, thread_id, depth, depth - 1)
          top = @stacks[thread_id].pop
          complain(thread_id, "fiber_return of fiber #{fiber}, but fiber #{top} is innermost") if top && top != fiber
        end
      end

      private

      def move(kind, thread_id, from, to)
        require_gvl(kind, thread_id)
        current = @depths.fetch(thread_id, from)
        if from.negative? || to.negative?
          complain(thread_id, "#{kind} of the root fiber")
        elsif from != current
          complain(thread_id, "#{kind} goes from depth #{from} to #{to}, but the depth was #{current}")
        end
        @depths[thread_id] = to
      end
    end
  end
end
