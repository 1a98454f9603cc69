# frozen_string_literal: true

require "vmscope/integrations/rack"

module VMScope
  module Integrations
    # The middleware that the Railtie adds. Rails builds its stack for rake tasks and the console too, so this one
    # records nothing until there is a request.
    class RailsMiddleware < Rack
      # First, so that it covers all the others, but inside OpenTelemetry's span. An app's own takes its place.
      def self.insert_into(stack, options)
        return if stack.any? { |entry| entry.klass.is_a?(Class) && entry.klass <= Rack }

        tracer = stack.middlewares.rindex { |entry| opens_span?(entry) }
        stack.insert(tracer ? tracer + 1 : 0, self, options)
      end

      # OpenTelemetry has a middleware, and a handler for Rack::Events.
      def self.opens_span?(entry)
        classes = [entry.klass, *entry.args.grep(Array).flatten(1).map(&:class)]
        classes.any? { |candidate| candidate.to_s.start_with?("OpenTelemetry::Instrumentation::Rack::") }
      end
      private_class_method :opens_span?

      def call(env)
        Recorders.start_once
        super
      end

      private

      def start_recorders = nil
    end
  end
end
