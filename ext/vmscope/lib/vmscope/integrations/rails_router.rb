# frozen_string_literal: true

require "vmscope/integrations/rails_request"

module VMScope
  module Integrations
    # Tells a RailsRequest what Rails' router does with it. The notifications would not do: there is none for a
    # redirect's route, a Rack app's or an engine's mount, and each costs microseconds.
    module RailsRouter
      # Returns whether this process has a Rails app whose router tells of its routes, as it does from 7.1.
      def self.watch
        return false unless defined?(::Rails.application) && ::Rails.application

        request = ::ActionDispatch::Request
        return false unless request.method_defined?(:route_uri_pattern)

        request.prepend(request.method_defined?(:route=) ? MatchedRoute : MatchedPattern)
        ::ActionDispatch::Journey::Router.prepend(Serve)
        true
      end

      # Rails works a pattern out anew each time. Routes that have been reloaded are let go.
      @patterns = ObjectSpace::WeakKeyMap.new
      def self.pattern_of(route) = @patterns[route] ||= -route.path.spec.to_s

      # The app and each engine have a router of their own.
      module Serve
        def serve(request)
          watcher = request.env[RailsRequest::KEY]
          watcher ? watcher.routing(request) { super } : super
        end
      end

      # From Rails 8.1.
      module MatchedRoute
        def route=(route)
          super
          env[RailsRequest::KEY]&.matched(self, RailsRouter.pattern_of(route)) if route
        end
      end

      # Rails 7.1 to 8.0.
      module MatchedPattern
        def route_uri_pattern=(pattern)
          super
          env[RailsRequest::KEY]&.matched(self, pattern) if pattern
        end
      end
    end
  end
end
