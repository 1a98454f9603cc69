# frozen_string_literal: true

module VMScope
  class Report
    # Where the time of some threads went in some windows, with each GVL wait charged to the holders.
    class Breakdown
      attr_reader :shares

      def self.of_spans(tracks, spans)
        lead_ins = spans.each_with_object(Windows.table) do |span, waits|
          waits[tracks.gvl_of(span.thread)].add(span.lead_in_from, span.lead_in_to) if span.lead_in.positive?
        end
        new(tracks, Windows.of_spans(spans), lead_ins)
      end

      # +windows+ are by thread, and +waits+ are further waits, by the track of their GVL.
      def initialize(tracks, windows, waits = Windows.table)
        @tracks = tracks
        @windows = windows
        tally = tracks.tally
        windows.each { |thread, own| add_thread(tally, thread, own, waits[tracks.gvl_of(thread)]) }
        waits.each do |gvl, waiting|
          gvl.each_piece(waiting) { |number, from, to, weight| tally.add(number, (to - from) * weight) }
        end
        @shares = tally.take
      end

      # When the threads waited in these shares, by the thread that woke them.
      def waker_windows(shares)
        activities = @tracks.activities
        wakers = shares.keys.to_h { |key| [activities.number(key), activities.waker(key)] }.compact
        windows = Windows.table
        @windows.each { |thread, own| add_wakers(thread, own, wakers, windows) } unless wakers.empty?
        windows
      end

      private

      def add_thread(tally, thread, windows, waits)
        @tracks.of(thread).each_piece(windows) do |number, from, to, weight|
          number == Activities::WAITING ? waits.add(from, to, weight) : tally.add(number, (to - from) * weight)
        end
      end

      def add_wakers(thread, own, wakers, windows)
        @tracks.of(thread).each_piece(own) do |number, from, to, weight|
          waker = wakers[number]
          windows[waker].add(from, to, weight) if waker
        end
      end
    end
    private_constant :Breakdown
  end
end
