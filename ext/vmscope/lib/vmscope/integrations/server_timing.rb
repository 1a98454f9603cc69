# frozen_string_literal: true

module VMScope
  module Integrations
    # Puts a request's breakdown in a response's Server-Timing header. Nothing that a client or the
    # app wrote goes into it.
    module ServerTiming
      NAME = "server-timing"

      # Returns a copy, as an app may give the same response or headers to every request. A
      # hijacked request may have no response, and status -1 says that it comes later.
      def self.add(response, time)
        return response unless response.is_a?(Array)

        status, headers, body = response
        return response if headers.nil? || status == -1

        metrics = Request.server_timing(time.running, time.gc, time.gvl_wait, time.blocked)
        [status, headers.is_a?(Hash) ? merge(headers, metrics) : append(headers, metrics), body]
      end

      # Hash#merge makes the quickest copy, but a subclass may have more to copy.
      def self.merge(headers, metrics)
        copy = headers.instance_of?(Hash) ? headers.merge : headers.dup
        name = Request.server_timing_name(copy)
        copy[name || NAME] = name ? join(copy[name], metrics) : metrics
        copy
      end

      def self.join(theirs, ours)
        return ours if theirs.nil? || theirs == ""

        theirs.is_a?(Array) ? [*theirs, ours] : "#{theirs}, #{ours}"
      end

      # Rack 2 allows any object that yields names and values.
      def self.append(headers, metrics) = headers.enum_for(:each).to_a << [NAME, metrics]
      private_class_method :merge, :join, :append
    end
  end
end
