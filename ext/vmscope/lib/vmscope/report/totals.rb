# frozen_string_literal: true

module VMScope
  class Report
    # ThreadTime's totals, for windows of some threads.
    class Totals
      def self.of_spans(tracks, spans)
        totals = new(tracks, spans.sum(&:lead_in))
        spans.group_by(&:thread).each do |thread, own|
          totals.add(thread, own.each_with_object(Windows.new) { |span, windows| windows.add(span.from, span.to) })
        end
        totals.to_h
      end

      def self.of_thread(tracks, thread, from, to)
        new(tracks, 0).add(thread, Windows.new.tap { |windows| windows.add(from, to) }).to_h
      end

      def initialize(tracks, lead_in)
        @tracks = tracks
        @states = Hash.new(0).update(gvl_wait: lead_in)
        @reasons = Hash.new(0)
      end

      def add(thread, windows)
        @tracks.of(thread).each_piece(windows) do |number, from, to, weight|
          next if number == Activities::UNKNOWN

          activity = @tracks.activities[number]
          @states[activity.state] += (to - from) * weight
          @reasons[activity.cause] += (to - from) * weight if activity.state == :blocked
        end
        self
      end

      def to_h
        { wall_ns: @states.values.sum, running_ns: @states[:running], gc_ns: @states[:gc],
          gvl_wait_ns: @states[:gvl_wait], blocked_ns: @states[:blocked],
          blocked_by: @reasons.sort_by { |_, ns| -ns }.to_h }
      end
    end
    private_constant :Totals
  end
end
