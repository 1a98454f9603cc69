# frozen_string_literal: true

module VMScope
  class Report
    # Puts breakdowns into the report's shape.
    class Parts
      MEANWHILE = 3

      def initialize(dump, tracks)
        @dump = dump
        @tracks = tracks
        @activities = tracks.activities
      end

      # The heaviest parts among these shares of the breakdown.
      def list(breakdown, count, shares = breakdown.shares)
        rows(shares, count).map do |row|
          wakers = Breakdown.new(@tracks, breakdown.waker_windows(row))
          part(row, rows(wakers.shares, MEANWHILE).map { |inner| part(inner, []) })
        end
      end

      def thread(id) = { id:, name: @dump.threads.fetch(id).name }

      # The thread of these shares, if they all have the same.
      def sole_thread(shares)
        id = @activities.thread(shares.first)
        thread(id) if id && shares.keys.all? { |key| @activities.thread(key) == id }
      end

      private

      def rows(shares, count) = shares.heaviest(count) { |key| @activities.row(key) }

      def part(row, meanwhile)
        activity = @activities[row.first]
        { ns: row.total, state: activity.state.to_s, cause: activity.cause.to_s, thread: sole_thread(row),
          span: activity.span, location: @tracks.sites[activity.site], let_go: activity.let_go&.to_s, meanwhile: }
      end
    end
    private_constant :Parts
  end
end
