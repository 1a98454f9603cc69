# frozen_string_literal: true

require "vmscope"

module VMScope
  # Rack middleware that gives each request a span on the timeline and a breakdown of its time.
  # Request, which does the measuring, is in recorder/request.c.
  class Rack
    require "vmscope/rack/body"
    require "vmscope/rack/server_timing"
    require "vmscope/rack/slow_dumps"
    require "vmscope/rack/telemetry"

    # The key of the request's RequestTime in the Rack environment.
    TIME = "vmscope.time"

    # The options are a Hash because Puma's own `use` does not pass keywords on.
    def initialize(app, options = {})
      @app = app
      configure(**options)
      ThreadTime.enable
      Timeline.start
    end

    def call(env)
      request = start(env)
      begin
        response = @app.call(env)
        streaming = streaming?(env, response)
      ensure
        span = Telemetry.current_span
        time = streaming ? publish(env, request.time, span) : finish(env, request, span)
      end
      response = ServerTiming.add(response, time) if @server_timing && time
      streaming ? [response[0], response[1], Body.new(response[2]) { finish(env, request, span) }] : response
    end

    private

    def configure(name: nil, on_finish: nil, server_timing: false, **dumps)
      unless [true, false].include?(server_timing)
        raise ArgumentError, "server_timing must be true or false, not #{server_timing.inspect}"
      end

      @name = callable(:name, name)
      @on_finish = callable(:on_finish, on_finish)
      @server_timing = server_timing
      @slow_dumps = SlowDumps.configure(**dumps)
    end

    def callable(option, value)
      return value if value.nil? || value.respond_to?(:call)

      raise ArgumentError, "#{option} must respond to call, and #{value.inspect} does not"
    end

    # The query is left out, as it can hold secrets.
    def start(env)
      name = @name && name_of(env)
      name ? Request.start(name) : Request.start(env["REQUEST_METHOD"], env["SCRIPT_NAME"], env["PATH_INFO"])
    end

    def name_of(env)
      @name&.call(env)&.to_s
    rescue StandardError => e
      complain(env, :name, e)
    end

    # Whether the app has work left to do in its body. A server ignores the response to a hijacked
    # request, so that may be anything.
    def streaming?(env, response)
      return false unless response.is_a?(Array)

      body = response[2]
      !(body.is_a?(Array) || body.nil? || env["rack.hijack_io"])
    end

    def publish(env, time, span)
      return unless time

      Telemetry.annotate(span, time) if span
      env[TIME] = time
    end

    def finish(env, request, span)
      time = publish(env, request.finish, span) or return
      @slow_dumps&.consider(time.wall)
      call_back(env, time) if @on_finish
      time
    end

    def call_back(env, time)
      @on_finish&.call(env, time)
    rescue StandardError => e
      complain(env, :on_finish, e)
    end

    def complain(env, option, error)
      (env["rack.errors"] || $stderr).puts("vmscope: #{option} failed: #{error.full_message(highlight: false)}")
      nil
    end
  end
end
