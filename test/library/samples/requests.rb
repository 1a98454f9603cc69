# frozen_string_literal: true

# One request with all that a span can hold. version-2-requests.dump is a dump of it, which every release must open.
require "vmscope/rack"

app = VMScope::Rack.new(lambda do |_env|
  VMScope::Timeline.annotate(name: "GET /cart/:id", user: "ann", share: 0.5, new: true)
  12.times { VMScope::Timeline.operation(:sql, "SELECT * FROM items WHERE id = ?") { sleep 0.005 } }
  [200, {}, []]
end)
sleep 0.3
began = (Time.now - 0.2).to_f.round(3)
app.call({ "REQUEST_METHOD" => "GET", "PATH_INFO" => "/7", "HTTP_X_REQUEST_START" => "t=#{began}" })
