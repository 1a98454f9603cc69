# frozen_string_literal: true

module VMScope
  class Report
    # Puts breakdowns into the report's shape.
    class Parts
      MEANWHILE = 3

      def initialize(dump, sites)
        @dump = dump
        @sites = sites
      end

      # The heaviest parts among these shares of the breakdown.
      def list(breakdown, count, shares = breakdown.shares)
        Share.heaviest(shares, count, &:row).map { |row| part(row, meanwhile(breakdown, row)) }
      end

      def thread(id) = { id:, name: @dump.threads.fetch(id).name }
      def location(site) = @sites[site]

      # The thread of these shares, if they all have the same.
      def sole_thread(shares)
        id = shares.fetch(0).activity.thread
        thread(id) if id && shares.all? { |share| share.activity.thread == id }
      end

      private

      def meanwhile(breakdown, row)
        Share.heaviest(breakdown.meanwhile(row).shares, MEANWHILE, &:row).map { |inner| part(inner, []) }
      end

      def part(row, meanwhile)
        activity = row.fetch(0).activity
        { ns: Share.total(row), state: activity.state.to_s, cause: activity.cause.to_s, thread: sole_thread(row),
          span: activity.span, location: location(activity.site), let_go: activity.let_go&.to_s, meanwhile: }
      end
    end
    private_constant :Parts
  end
end
