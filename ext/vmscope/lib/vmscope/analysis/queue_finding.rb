# frozen_string_literal: true

module VMScope
  module Analysis
    # The time that requests spent in a queue before the application, and what would shorten it.
    class QueueFinding
      # It is told if those that were queued lost this much on average, and this share of their own time.
      LEAST_NS = 20_000_000
      LEAST_SHARE = Rational(1, 4)
      # Threads are all busy, and the GVL is, from this share of the time.
      BUSY = Rational(4, 5)
      # Up to this share the GVL has room for more threads.
      ROOM = Rational(3, 5)
      # Where spans wait for a lock or a pool for this share of their time, more threads would only wait there too.
      TURNS = %i[mutex condvar queue].freeze
      TURNS_SHARE = Rational(1, 20)
      NAMES = 50

      def initialize(trace, others)
        @trace = trace
        @figures = trace.queueing
        @others = others
      end

      # The other findings, with this one if there is one. With threads to spare, what held a request up is among the
      # others, and comes first.
      def among_others
        return @others unless worth_telling?

        all_busy? && @figures.queued_ns >= @figures.wall_ns ? [to_h, *@others] : [*@others, to_h]
      end

      private

      def worth_telling?
        @figures.length_ns.positive? && @figures.queued_ns >= LEAST_NS * @figures.queued &&
          @figures.queued_ns >= @figures.wall_ns * LEAST_SHARE
      end

      def share(nanoseconds) = Rational(nanoseconds, @figures.length_ns)
      def all_busy? = share(@figures.serving_ns) >= BUSY * @figures.threads

      def advice
        return "cpu" if 3 * share(@figures.off_cpu_ns) > 1
        return "processes" if share(@figures.gvl_ns) >= BUSY

        "threads" if all_busy? && share(@figures.gvl_ns) <= ROOM && !taking_turns?
      end

      def taking_turns?
        totals = @trace.groups_by_p99(NAMES).map { |group| @trace.totals(group) }
        totals.sum { _1.blocked_by.slice(*TURNS).values.sum } > totals.sum(&:wall_ns) * TURNS_SHARE
      end

      def to_h
        queue = @figures.to_h.slice(:longest_ns, :threads, :length_ns, :gvl_ns, :off_cpu_ns)
                        .merge(all_busy: all_busy?, advice:)
        BareFinding.with(cause: "queued", state: "queued", scope: "queue", count: @figures.queued, blameless: true,
                         out_of: @figures.requests, wall_ns: @figures.wall_ns, ns: @figures.queued_ns, queue:)
      end
    end
  end
end
