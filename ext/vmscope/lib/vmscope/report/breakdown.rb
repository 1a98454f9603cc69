# frozen_string_literal: true

module VMScope
  class Report
    # Where the time of some threads went in some windows, with each GVL wait charged to the holders.
    class Breakdown
      class << self
        def of_spans(tracks, spans)
          windows = new_windows
          lead_ins = new_windows
          spans.each do |span|
            windows[span.thread].add(span.from, span.to)
            lead_ins[tracks.gvl_of(span.thread)].add(span.lead_in_from, span.lead_in_to) if span.lead_in.positive?
          end
          new(tracks, windows, lead_ins)
        end

        def of_threads(tracks, threads, from, to)
          new(tracks, threads.each_with_object(new_windows) { |thread, windows| windows[thread].add(from, to) })
        end

        def new_windows = Hash.new { |all, key| all[key] = Windows.new }
      end

      # +windows+ are by thread, and +waits+ are further waits by the track of their GVL.
      def initialize(tracks, windows, waits = Breakdown.new_windows)
        @tracks = tracks
        @windows = windows
        @ns = Hash.new(0)
        windows.each { |thread, own| add_thread(thread, own, waits) }
        waits.each do |gvl, waiting|
          gvl.each_piece(waiting) { |activity, from, to, weight| @ns[activity] += (to - from) * weight }
        end
        @ns.delete(Activities::UNKNOWN)
      end

      # Each activity with its time.
      def shares = @shares ||= @ns.map { |number, ns| Share.new(@tracks.activities[number], ns) }

      # What the wakers of these shares did while the threads waited for them.
      def meanwhile(shares)
        wakers = shares.map(&:activity).select(&:woken?).to_h { |activity| [activity, activity.thread] }
        windows = Breakdown.new_windows
        @windows.each { |thread, own| add_wakers(thread, own, wakers, windows) } unless wakers.empty?
        Breakdown.new(@tracks, windows)
      end

      private

      def add_thread(thread, windows, waits)
        waiting = waits[@tracks.gvl_of(thread)]
        @tracks.of(thread).each_piece(windows) do |activity, from, to, weight|
          activity == Activities::WAITING ? waiting.add(from, to, weight) : @ns[activity] += (to - from) * weight
        end
      end

      def add_wakers(thread, own, wakers, windows)
        @tracks.of(thread).each_piece(own) do |activity, from, to, weight|
          waker = wakers[@tracks.activities[activity]]
          windows[waker].add(from, to, weight) if waker
        end
      end
    end

    # An activity, and the time that went on it.
    class Share
      attr_reader :activity, :ns

      # The heaviest groups of shares, by the block's key.
      def self.heaviest(shares, count)
        shares.group_by { |share| yield share.activity }.values.max_by(count) { |group| total(group) }
      end

      def self.total(shares) = shares.sum(&:ns)

      def initialize(activity, nanoseconds)
        @activity = activity
        @ns = nanoseconds
      end
    end
    private_constant :Breakdown, :Share
  end
end
