# frozen_string_literal: true

module VMScope
  class Rack
    # Puts a request's breakdown in a response's Server-Timing header.
    module ServerTiming
      NAME = "server-timing"

      class << self
        # Returns a copy, as an app may give the same response or headers to every request. A
        # hijacked request may have no response, and status -1 says that it comes later.
        def add(response, time)
          return response unless response.is_a?(Array)

          status, headers, body = response
          return response if headers.nil? || status == -1

          metrics = metrics(time)
          [status, headers.is_a?(Hash) ? merge(headers.dup, metrics) : append(headers, metrics), body]
        end

        private

        # In milliseconds. Nothing that a client or the app wrote goes into the header.
        def metrics(time)
          format("running;dur=%<running>.3f, gc;dur=%<gc>.3f, gvl_wait;dur=%<wait>.3f, blocked;dur=%<blocked>.3f",
                 running: time.running / 1e6, gc: time.gc / 1e6, wait: time.gvl_wait / 1e6, blocked: time.blocked / 1e6)
        end

        # Rack 2 allows a name in any case.
        def merge(headers, metrics)
          name = NAME
          headers.each_key { |key| name = key if key.size == NAME.size && NAME.casecmp(key)&.zero? }
          headers[name] = join(headers[name], metrics)
          headers
        end

        def join(theirs, ours)
          return ours if theirs.nil? || theirs == ""

          theirs.is_a?(Array) ? [*theirs, ours] : "#{theirs}, #{ours}"
        end

        # Rack 2 allows any object that yields names and values.
        def append(headers, metrics) = headers.enum_for(:each).to_a << [NAME, metrics]
      end
    end
    private_constant :ServerTiming
  end
end
