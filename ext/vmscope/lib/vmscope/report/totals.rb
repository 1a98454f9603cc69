# frozen_string_literal: true

module VMScope
  class Report
    # ThreadTime's totals, for windows of some threads.
    class Totals
      def self.of_spans(tracks, spans) = new(tracks, Windows.of_spans(spans))

      def initialize(tracks, windows)
        @keys = tracks.activities.keys
        @times = Array.new(Activities::KIND_MASK + 1, 0)
        windows.each { |thread, own| add(tracks.of(thread), own) }
        @times[@keys[Activities::UNKNOWN]] = 0
      end

      # State, cause and time, the longest first.
      def to_a
        kinds = @times.each_index.select { |kind| @times[kind].positive? }.sort_by { |kind| -@times[kind] }
        kinds.map { |kind| [Activities.state(kind), Activities.cause(kind), @times[kind]] }
      end

      def to_h
        rows = to_a.group_by(&:first)
        running, gc, gvl_wait, blocked = Activities::STATES.map { |state| rows.fetch(state, []).sum(&:last) }
        { wall_ns: @times.sum, running_ns: running, gc_ns: gc, gvl_wait_ns: gvl_wait, blocked_ns: blocked,
          blocked_by: rows.fetch(:blocked, []).to_h { |_, cause, time| [cause, time] } }
      end

      private

      def add(track, windows)
        track.each_piece(windows) do |number, from, to, weight|
          @times[@keys[number] & Activities::KIND_MASK] += (to - from) * weight
        end
      end
    end
    private_constant :Totals
  end
end
