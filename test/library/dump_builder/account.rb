# frozen_string_literal: true

class DumpBuilder
  # One thread as a recorder sees it: its state, and its time in each state so far.
  class Account
    TIMES = %i[running off_cpu gc gvl_wait].freeze
    LONG = 1_000_000
    LONG_QUEUE = 5_000_000
    Wait = Struct.new(:reason, :stack, :weight, :from, :ready_at, :waker)

    attr_reader :id, :state, :fibers, :wait
    attr_accessor :pause, :in_history

    def initialize(thread, time)
      @id = thread.id
      @sums = Hash.new(0)
      @written = Hash.new(0)
      @fibers = []
      @since = time
      @state = thread.state
      @activity = { running: :running, ready: :gvl_wait }[@state]
      suspend(time, thread.reason, 0, 0) if @state == :suspended
      @wait = Wait.new(nil, 0, 0, time, time) if @activity == :gvl_wait
    end

    def reason = wait&.reason

    def enter(time, state, activity)
      @sums[@activity] += time - @since if @activity
      @since = time
      @state = state
      @activity = activity
    end

    def suspend(time, reason, stack, weight)
      enter(time, :suspended, [:blocked, reason])
      @wait = Wait.new(reason, stack, weight, time)
    end

    def ready(time, waker, contended)
      @wait = Wait.new(nil, 0, 0, time) unless state == :suspended
      wait.ready_at = time
      wait.waker = waker
      enter(time, :ready, contended ? :gvl_wait : :running)
    end

    def enter_gc(time)
      @before_gc = @activity unless @activity == :gc
      enter(time, state, :gc)
    end

    def leave_gc(time) = (enter(time, state, @before_gc) if @activity == :gc)
    def off_cpu(length) = @sums[:off_cpu] += length

    def sums(time)
      enter(time, state, @activity)
      @sums.dup
    end

    # The fields of a totals, for the time since the last one.
    def totals(time) = since(@written, time).merge(fiber: fibers.last).tap { @written = sums(time) }

    def since(earlier, time)
      gains = sums(time).to_h { |activity, ns| [activity, ns - earlier[activity]] }
      gains.slice(*TIMES).merge(blocked: gains.except(*TIMES).select { |_, ns| ns.positive? }.transform_keys(&:last))
    end

    # These end the wait or the pause, and give its fields if it is worth an entry.
    def take_wait(time)
      return unless wait

      (fields = wait_fields(time)) => { reason:, blocked:, queued:, stack: }
      @wait = nil
      fields if stack.positive? || blocked >= LONG || queued >= LONG_QUEUE || reason == :preempted
    end

    def take_pause(time)
      from, stack = pause
      @pause = nil
      { length: time - from, stack: } if from && (stack.positive? || time - from >= LONG)
    end

    def wait_fields(time)
      ready_at = wait.ready_at || time
      { reason:, blocked: ready_at - wait.from, queued: time - ready_at, waker: wait.waker, stack: wait.stack,
        weight: wait.weight }
    end
  end
end
