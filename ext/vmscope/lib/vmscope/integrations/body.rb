# frozen_string_literal: true

module VMScope
  module Integrations
    # Stands in for a response body, and calls a block once that has been closed. It responds to
    # what the body does, since a server picks its way of sending by asking.
    class Body
      def initialize(body, &on_close)
        @body = body
        @on_close = on_close
      end

      def each(&) = @body.each(&)

      # Rack has a body's to_ary close it.
      def to_ary
        parts = @body.to_ary if @body.respond_to?(:to_ary)
      ensure
        close if parts
      end

      def close
        on_close = @on_close or return
        @on_close = nil
        begin
          @body.close if @body.respond_to?(:close)
        ensure
          on_close.call
        end
      end

      def respond_to?(name, _include_all = nil) = name == :close || @body.respond_to?(name)

      private

      def respond_to_missing?(name, _include_all) = @body.respond_to?(name)
      def method_missing(name, ...) = @body.public_send(name, ...)
    end
  end
end
