# frozen_string_literal: true

module VMScope
  class Report
    # Follows each thread of a dump through ThreadTime's four states. A subclass is told of each
    # change by #leave, and gets the events that are about spans and fibers by #mark.
    class Replay
      # A thread's present state, which is nil before it first wants the GVL and after it ends.
      class Lane
        attr_reader :id, :state, :since
        attr_accessor :detail, :location, :before_gc

        def initialize(id, time, state, detail)
          @id = id
          enter(time, state, detail, 0)
        end

        def enter(time, state, detail, location)
          @since = time
          @state = state
          @detail = detail
          @location = location
        end
      end

      def initialize(dump)
        @dump = dump
        rivals = dump.threads.values.select { |thread| %i[ready running].include?(thread.state) }.map(&:ractor).tally
        @lanes = dump.threads.transform_values do |thread|
          state = first_state(thread.state, rivals.fetch(thread.ractor, 0) > 1)
          Lane.new(thread.id, dump.start_ns, state, state == :blocked ? thread.reason || :unknown : nil)
        end
      end

      def run
        @dump.each_event { |time, kind, id, first, second| step(@lanes[id], time, kind, first, second) }
        @lanes.each_value { |lane| shift(lane, @dump.end_ns, nil) }
      end

      private

      def first_state(state, contended)
        case state
        when :running then :running
        when :ready then contended ? :gvl_wait : :running
        when :suspended then :blocked
        end
      end

      def step(lane, time, kind, first, second)
        case kind
        when :ready then ready(lane, time, first, second)
        when :resumed then resume(lane, time)
        when :suspended then suspend(lane, time, first || :unknown, second)
        when :exited then shift(lane, time, nil)
        else rare_step(lane, time, kind, first, second)
        end
      end

      def rare_step(lane, time, kind, first, second)
        case kind
        when :gc_enter then pause(lane, time, :collecting, first)
        when :gc_stop then pause(lane, time, :stopped, 0)
        when :gc_exit, :gc_continue then go_on(lane, time, kind == :gc_exit ? :collecting : :stopped)
        end
        mark(lane, time, kind, first, second)
      end

      def ready(lane, time, waker, contended)
        state = contended ? :gvl_wait : :running #: state
        leave(lane, time, state, waker)
        lane.enter(time, state, nil, 0)
      end

      def resume(lane, time)
        shift(lane, time, :running) unless lane.state == :running
      end

      def suspend(lane, time, reason, location)
        if lane.state == :running
          lane.detail = reason
          lane.location = location
        end
        shift(lane, time, :blocked, reason, location)
      end

      def pause(lane, time, detail, location)
        lane.before_gc = lane.state unless lane.state == :gc
        shift(lane, time, :gc, detail, location)
      end

      def go_on(lane, time, detail)
        # The dump began within this pause.
        pause(lane, lane.since, detail, 0) if lane.state == :running && lane.since == @dump.start_ns
        shift(lane, time, lane.before_gc) if lane.state == :gc
      end

      def shift(lane, time, state, detail = nil, location = 0)
        leave(lane, time, state, nil)
        lane.enter(time, state, detail, location)
      end

      def leave(_lane, _time, _next_state, _waker) = nil

      def mark(_lane, _time, _kind, _first, _second) = nil
    end
    private_constant :Replay
  end
end
