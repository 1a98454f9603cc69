# frozen_string_literal: true

require "json"
require "tmpdir"
require "vmscope/rack"

module Bench
  # Serves an app with or without VMScope::Rack, and so with the recorders on or off, as the benchmark asks.
  class Switch
    def initialize(app, options = {})
      @app = @current = app
      @options = options
    end

    def call(env)
      case env["PATH_INFO"]
      when "/switch/on" then @current = VMScope::Rack.new(@app, @options)
      when "/switch/off" then turn_off
      when "/switch/recorded" then return [200, {}, [JSON.generate(recorded)]]
      else return @current.call(env)
      end
      [200, {}, []]
    end

    private

    def turn_off
      @current = @app
      VMScope::Timeline.stop
      VMScope::ThreadTime.disable
    end

    # What the last recording holds.
    def recorded
      dump = Dir.mktmpdir { |folder| VMScope::Dump.load(VMScope::Timeline.dump(File.join(folder, "dump"))) }
      report = VMScope::Report.new(dump).to_h
      { spans: report.dig(:window, :spans), samples: report.dig(:running, :samples), yjit: RubyVM::YJIT.enabled? }
    end
  end
end
