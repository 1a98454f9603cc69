# frozen_string_literal: true

require "vmscope/rack"
require_relative "shop"

# The scenario's controls, outside the middleware so that they are not spans.
map "/timeline" do
  run(lambda do |env|
    if env["PATH_INFO"] == "/dump"
      VMScope::Timeline.dump(ENV.fetch("SCENARIO_DUMP"))
    else
      VMScope::Timeline.stop
      VMScope::Timeline.start
    end
    [204, {}, []]
  end)
end

map "/" do
  use VMScope::Rack
  run Shop.new
end
