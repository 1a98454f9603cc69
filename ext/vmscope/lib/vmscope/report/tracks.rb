# frozen_string_literal: true

module VMScope
  class Report
    # Replays a dump into a track for each thread, and a track of the holders of each Ractor's GVL.
    # It also tells each pause which span it was in.
    class Tracks < Replay
      attr_reader :activities, :sites, :tally

      def initialize(dump, outline)
        super(dump)
        @outline = outline
        @activities = Activities.new(dump.threads.keys, outline.names)
        @sites = DumpSites.new(dump)
        @span_index = @pause_index = -1
        @writers = writers
        run
        @tally = Tally.new(@activities)
      end

      def of(thread) = @writers.fetch(thread).track
      def busy(thread) = @writers.fetch(thread).busy
      def gvl_of(thread) = @writers.fetch(thread).gvl

      private

      def writers
        start = @dump.start_ns
        gvls = @dump.threads.values.map(&:ractor).uniq.to_h { [_1, Track.new(start, Activities::HANDOFF)] }
        inherited = @outline.inherited.reverse.group_by(&:thread)
        @dump.threads.values.each.with_index(1).to_h do |thread, position|
          spans = SpanStack.new(inherited.fetch(thread.id, []))
          [thread.id, TrackWriter.new(@activities, position, start, gvls.fetch(thread.ractor), spans)]
        end
      end

      def leave(lane, time, next_state, waker)
        writer = @writers[lane.id]
        site = @sites.number(lane.location)
        case lane.state
        when :running
          writer.ran(lane.since, time)
          writer.let_go(time, lane.detail, site) if next_state == :blocked
        when :gvl_wait then writer.waited(lane.since, time)
        when :blocked then writer.blocked(lane.since, time, lane.detail, site, waker && @writers[waker])
        when :gc then writer.paused(lane.since, time, site, lane.detail == :stopped)
        end
      end

      def mark(lane, time, kind, first, _second)
        writer = @writers[lane.id]
        case kind
        when :span_begin then writer.spans.begin_span(@outline.begun[@span_index += 1])
        when :fiber_call then writer.spans.call_fiber(first)
        when :fiber_return then writer.spans.return_fiber(first)
        when :gc_enter then return enter_pause(lane, writer)
        when :gc_exit, :gc_stop, :gc_continue then return
        end
        follow_span(lane, writer, time)
      end

      def follow_span(lane, writer, time)
        return if writer.spans.next_name(time) == writer.spans.name

        shift(lane, time, :running) if lane.state == :running
        writer.change_span(time)
      end

      def enter_pause(lane, writer)
        pause = @outline.pauses[@pause_index += 1]
        pause.span = @outline.names[writer.spans.name]
        lane.location = pause.location
      end
    end
    private_constant :Tracks
  end
end
