# frozen_string_literal: true

require "json"
require "tmpdir"
require "vmscope/rack"

module Bench
  # Serves an app with or without VMScope::Rack, and so with the recorders on or off, as the benchmark asks.
  class Switch
    # What any Server-Timing header costs the server. It measures nothing.
    FixedHeader = Struct.new(:app) do
      def call(env)
        response = app.call(env)
        response[1]["server-timing"] = "running;dur=0.012, gc;dur=0.000, gvl_wait;dur=0.310, blocked;dur=0.000"
        response
      end
    end

    def initialize(app)
      @app = @current = app
    end

    def call(env)
      return @current.call(env) unless env["PATH_INFO"].start_with?("/switch/")

      setting = env["PATH_INFO"].delete_prefix("/switch/")
      return [200, {}, [JSON.generate(recorded)]] if setting == "recorded"

      VMScope::Timeline.stop
      VMScope::ThreadTime.disable
      @current = stack(setting)
      [200, {}, []]
    end

    private

    def stack(setting)
      case setting
      in "off" then @app
      in "defaults" then VMScope::Rack.new(@app)
      in "everything" then VMScope::Rack.new(@app, { server_timing: true, dump_over: 30 })
      in "fixed_header" then FixedHeader.new(@app)
      end
    end

    # What the last recording holds.
    def recorded
      dump = Dir.mktmpdir { |folder| VMScope::Dump.load(VMScope::Timeline.dump(File.join(folder, "dump"))) }
      report = VMScope::Report.new(dump).to_h
      { spans: report.dig(:window, :spans), samples: report.dig(:running, :samples), yjit: RubyVM::YJIT.enabled? }
    end
  end
end
