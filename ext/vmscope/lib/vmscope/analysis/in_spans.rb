# frozen_string_literal: true

module VMScope
  module Analysis
    # A breakdown without the time that is put down to no span.
    class InSpans
      def initialize(breakdown)
        @breakdown = breakdown
      end

      def rows(by: [], where: {}, sites: nil, order: :ns, limit: nil)
        @breakdown.rows(by:, where:, except: { span: 0 }, sites:, order:, limit:)
      end

      def wakers(where: {}, sites: nil) = @breakdown.wakers(where:, except: { span: 0 }, sites:)
    end
  end
end
