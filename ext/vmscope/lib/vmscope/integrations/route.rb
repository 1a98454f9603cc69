# frozen_string_literal: true

module VMScope
  module Integrations
    # A route's whole pattern, with the spans' names for it. Each is made once. There are only as many as the
    # app has routes, and nothing that a client wrote is in them.
    class Route
      # The methods that OpenTelemetry knows.
      VERBS = %w[GET HEAD POST PUT PATCH DELETE OPTIONS CONNECT TRACE QUERY].freeze

      def initialize(pattern)
        @pattern = pattern
        label = pattern || "(unrouted)"
        @names = VERBS.to_h { |verb| [verb, -"#{verb} #{label}"] }
        @names.default = -"HTTP #{label}"
        @below = {}
      end

      NONE = new(nil)

      def name(verb) = @names[verb]

      # The route with this pattern in the engine that is mounted here, or in the app if this is NONE.
      def below(pattern) = @below[pattern] ||= Route.new(join(pattern.delete_suffix("(.:format)")))

      # As OpenTelemetry's conventions for HTTP have them.
      def attributes(verb)
        attributes = { "http.request.method" => VERBS.find { |known| known == verb } || "_OTHER" }
        @pattern&.then { |pattern| attributes["http.route"] = pattern }
        attributes
      end

      private

      def join(pattern)
        mount = @pattern.to_s.chomp("/")
        -(pattern == "/" && !mount.empty? ? mount : "#{mount}#{pattern}")
      end
    end
  end
end
