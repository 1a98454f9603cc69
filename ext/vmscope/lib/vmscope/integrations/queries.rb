# frozen_string_literal: true

module VMScope
  module Integrations
    # Makes each of Active Record's queries an operation of its span. It wraps the method through which every adapter
    # logs a query, as a subscriber to the notification would switch on several microseconds of work for each.
    module Queries
      # Any other adapter gets MySQL's rules, which hide the most.
      DIALECTS = { "PostgreSQL" => :standard, "PostGIS" => :standard, "SQLite" => :sqlite }.freeze

      def self.watch
        ::ActiveSupport.on_load(:active_record) { ::ActiveRecord::ConnectionAdapters::AbstractAdapter.prepend(Queries) }
      end

      private

      def log(sql, ...)
        return super unless sql.is_a?(String) && Timeline.running?

        Timeline.operation(:sql, SQL.shape(sql, DIALECTS.fetch(adapter_name, :mysql))) { super }
      end
    end
  end
end
