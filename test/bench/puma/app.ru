# frozen_string_literal: true

require_relative "catalogue"

if ENV["WITH_VMSCOPE"] == "1"
  require "vmscope/rack"
  use VMScope::Rack, server_timing: true, dump_over: 30
end

catalogue = Catalogue.new("products.json")
run(lambda do |env|
  [200, { "content-type" => "text/html" }, [env["PATH_INFO"] == "/products" ? catalogue.page : ""]]
end)
