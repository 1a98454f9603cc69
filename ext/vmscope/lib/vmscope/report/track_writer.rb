# frozen_string_literal: true

module VMScope
  class Report
    # Writes one thread's intervals to its own track, and those in which it holds the GVL to the GVL's.
    class TrackWriter
      RUNNING = Activities.kind(:running, :cpu)
      COLLECTING = Activities.kind(:gc, :gc)
      BEHIND_CPU = Activities.kind(:gvl_wait, :cpu)
      BEHIND_GC = Activities.kind(:gvl_wait, :gc)
      BLOCKED = Activities::CAUSES.to_h { |cause| [cause, Activities.kind(:blocked, cause)] }.compare_by_identity.freeze

      # +busy+ is the time in which the thread held the GVL or waited for it.
      attr_reader :track, :gvl, :spans, :busy

      def initialize(activities, position, start, gvl, spans)
        @activities = activities
        @position = position
        @track = Track.new(start, Activities::UNKNOWN)
        @gvl = gvl
        @spans = spans
        @busy = 0
        enter_span(start)
      end

      def ran(from, to)
        @busy += to - from
        @track.add(from, to, @running)
        @gvl.add(from, to, @holding)
      end

      # Where a holder let go stands for all of its hold within one span, which GC may have cut into pieces.
      def let_go(time, reason, site)
        unless site.zero?
          bits = @actor | @activities.site_bits(site, reason)
          @track.replace(@hold_from, @running, @activities.number(RUNNING | bits))
          @gvl.replace(@hold_from, @holding, @activities.number(BEHIND_CPU | bits))
        end
        @hold_from = time
      end

      def paused(from, to, site, stopped)
        @busy += to - from
        bits = stopped ? 0 : @actor | @activities.site_bits(site)
        @track.add(from, to, @activities.number(COLLECTING | bits))
        @gvl.add(from, to, @activities.number(BEHIND_GC | bits))
      end

      def waited(from, to)
        @busy += to - from
        @track.add(from, to, Activities::WAITING)
        @hold_from = to
      end

      def blocked(from, to, reason, site, waker)
        actor = waker ? waker.actor_since(from) : @activities.actor_bits(0, @spans.name)
        @track.add(from, to, @activities.number(BLOCKED[reason] | actor | @activities.site_bits(site)))
        @hold_from = to
      end

      def actor_since(time) = @activities.actor_bits(@position, @spans.latest_since(time))

      def change_span(time)
        @spans.rename(time)
        enter_span(time)
      end

      private

      def enter_span(time)
        @hold_from = time
        @actor = @activities.actor_bits(@position, @spans.name)
        @running = @activities.number(RUNNING | @actor)
        @holding = @activities.number(BEHIND_CPU | @actor)
      end
    end
    private_constant :TrackWriter
  end
end
