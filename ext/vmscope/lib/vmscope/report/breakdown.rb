# frozen_string_literal: true

module VMScope
  class Report
    # Where the time of some threads went in some windows, with each GVL wait charged to the holders.
    class Breakdown
      attr_reader :shares

      def self.of_spans(tracks, spans) = new(tracks, Windows.of_spans(spans))

      # +windows+ are by thread.
      def initialize(tracks, windows)
        @tracks = tracks
        @windows = windows
        tally = tracks.tally
        waits = Windows.table
        windows.each { |thread, own| add_thread(tally, thread, own, waits[tracks.gvl_of(thread)]) }
        waits.each { |gvl, waiting| gvl.add_up(waiting, tally) }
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
