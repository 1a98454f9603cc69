# frozen_string_literal: true

require "net/http"

# The parcel service's API.
module Carrier
  def self.rate(product)
    http = Net::HTTP.new("127.0.0.1", Integer(ENV.fetch("STORE_CARRIER_PORT")), nil) # nil: never through a proxy
    response = http.get("/rates/#{product.id}") # fault: http
    JSON.parse(response.body).fetch("cents")
  end
end
