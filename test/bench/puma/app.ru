# frozen_string_literal: true

require_relative "catalogue"
require_relative "switch"

use Bench::Switch

catalogue = Catalogue.new("products.json")
run(lambda do |env|
  [200, { "content-type" => "text/html" }, [env["PATH_INFO"] == "/products" ? catalogue.page : ""]]
end)
