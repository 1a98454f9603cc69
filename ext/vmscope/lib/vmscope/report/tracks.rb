# frozen_string_literal: true

require "vmscope/report/activities"
require "vmscope/report/replay"
require "vmscope/report/span_stack"
require "vmscope/report/track"

module VMScope
  class Report
    # Replays a dump into a track for each thread, and a track of the holders of each Ractor's GVL.
    # It also tells each span when its lead-in was, and each pause which span it was in.
    class Tracks < Replay
      # +hold_from+ is since when the thread has held the GVL within one span.
      class Record
        attr_reader :track, :gvl, :spans
        attr_accessor :hold_from, :wait_from, :wait_to

        def initialize(start, gvl, spans)
          @track = Track.new(start, Activities::UNKNOWN)
          @gvl = gvl
          @spans = SpanStack.new(spans)
          @hold_from = @wait_from = @wait_to = start
        end
      end

      attr_reader :activities, :sites

      def initialize(dump, outline)
        super(dump)
        @outline = outline
        @activities = Activities.new(dump)
        @sites = DumpSites.new(dump)
        @span_index = @pause_index = -1
        gvls = Hash.new { |tracks, ractor| tracks[ractor] = Track.new(dump.start_ns, Activities::HANDOFF) }
        inherited = outline.inherited.reverse.group_by(&:thread)
        @records = dump.threads.transform_values do |thread|
          Record.new(dump.start_ns, gvls[thread.ractor], inherited.fetch(thread.id, []))
        end
        run
      end

      def of(thread) = @records.fetch(thread).track
      def gvl_of(thread) = @records.fetch(thread).gvl

      private

      def leave(lane, time, next_state, waker)
        record = @records.fetch(lane.id)
        case lane.state
        when :running then ran(lane, record, time, next_state)
        when :gc then held(lane, record, time, :gc, :gc, @sites.number(lane.location))
        when :gvl_wait then waited(lane, record, time)
        when :blocked then blocked(lane, record, time, waker)
        end
      end

      def ran(lane, record, time, next_state)
        held(lane, record, time, :running, :cpu, 0)
        return unless next_state == :blocked

        site = @sites.number(lane.location)
        locate(record.track, :running, lane, record, site) unless site.zero?
        locate(record.gvl, :gvl_wait, lane, record, site) unless site.zero?
        record.hold_from = time
      end

      def held(lane, record, time, state, cause, site) # rubocop:disable Metrics/ParameterLists
        thread, span = lane.id, record.spans.name # rubocop:disable Style/ParallelAssignment
        thread = span = nil if lane.detail == :stopped
        record.track.add(lane.since, time, @activities.number(state, cause, thread, span, site))
        record.gvl.add(lane.since, time, @activities.number(:gvl_wait, cause, thread, span, site))
      end

      # Where a holder let go stands for all of its hold, which GC pauses may have cut into pieces.
      def locate(track, state, lane, record, site)
        span = record.spans.name
        track.replace(record.hold_from, @activities.number(state, :cpu, lane.id, span),
                      @activities.number(state, :cpu, lane.id, span, site, lane.detail))
      end

      def waited(lane, record, time)
        record.track.add(record.wait_from = lane.since, record.wait_to = time, Activities::WAITING)
        record.hold_from = time
      end

      def blocked(lane, record, time, waker)
        span = waker ? @records.fetch(waker).spans.latest_since(lane.since) : record.spans.name
        activity = @activities.number(:blocked, lane.detail, waker, span, @sites.number(lane.location))
        record.track.add(lane.since, time, activity)
        record.hold_from = time
      end

      def mark(lane, time, kind, first, _second)
        record = @records.fetch(lane.id)
        case kind
        when :gc_enter then enter_pause(lane, record)
        when :span_begin, :span_end, :fiber_call, :fiber_return then switch(lane, record, time, kind, first)
        end
      end

      def enter_pause(lane, record)
        pause = @outline.pauses.fetch(@pause_index += 1)
        pause.span = record.spans.name
        lane.location = pause.location
      end

      def switch(lane, record, time, kind, fiber)
        spans = record.spans
        before = spans.name
        case kind
        when :span_begin then begin_span(record)
        when :fiber_call then spans.call_fiber(fiber)
        when :fiber_return then spans.return_fiber(fiber)
        end
        return if spans.next_name(time) == before

        shift(lane, time, :running) if lane.state == :running
        record.hold_from = time
        spans.rename(time)
      end

      def begin_span(record)
        span = @outline.begun.fetch(@span_index += 1)
        span.lead_in_to = record.wait_to
        span.lead_in_from = [record.wait_from, record.wait_to - span.lead_in].max
        record.spans.begin_span(span)
      end
    end
    private_constant :Tracks
  end
end
