# frozen_string_literal: true

require_relative "recorder_test_case"

# The middleware's default name.
class PathTest < RecorderTestCase
  KEPT = %w[/ // /cart /api/v2/items/ /oauth2callback /i18n/en-GB /2fa /s3 /terms-and-conditions-of-use
            /.well-known/security.txt /getUserPreferences /Terms-and-conditions /favicon.ico
            /rails/active_storage/direct_uploads /base64 /api/v1.0.2 /zh-Hant-TW /API/Users
            /twirp/shop.CartService/AddItem].freeze
  FOLDED = {
    "/items/1" => "/items/:id", "/items/12/reviews/3/" => "/items/:id/reviews/:id/", "/7.json" => "/:id.json",
    "/items/42-nuts-and-bolts" => "/items/:id", "/orders/a1b2c3" => "/orders/:id", "/on/2026-12-30" => "/on/:id",
    "/u/550e8400-e29b-41d4-a716-446655440000/edit" => "/u/:id/edit", "/reset/abcdefghijk7mnop" => "/reset/:id",
    "/reset/xKqPzrtw-mnbvcdfg" => "/reset/:id", "/u/ann@example.com" => "/u/:id", "/tags/%E2%9C%93" => "/tags/:id",
    "/assets/app-3f9a1c07.css" => "/assets/:id.css", "/a;jsessionid=x" => "/:id", "/\xFF/b".b => "/:id/b",
    "/1.turbo_stream" => "/:id.turbo_stream", "/7.mp4" => "/:id.mp4", "/dQw4w9WgXcQ/xKmPqz/a1fbc2d" => "/:id/:id/:id",
    "/t/#{"7" * 5000}/end" => "/t/:id/end"
  }.freeze

  def test_ids_and_tokens_are_folded
    paths = KEPT.to_h { [_1, _1] }.merge(FOLDED)
    assert_program <<~RUBY
      require "vmscope/rack"
      app = VMScope::Rack.new(proc { [200, {}, []] })
      paths = #{paths.inspect}
      paths.each_key { app.call({ "REQUEST_METHOD" => "GET", "SCRIPT_NAME" => "", "PATH_INFO" => _1 }) }
      app.call({ "REQUEST_METHOD" => "PUT", "SCRIPT_NAME" => "/shops/9", "PATH_INFO" => "/cart" })
      assert_equal [*paths.values.map { "GET \#{_1}" }, "PUT /shops/:id/cart"], span_names(take_dump)
    RUBY
  end

  # Of random tokens, as SecureRandom makes them.
  def test_tokens_are_not_in_the_dump
    assert_program <<~'RUBY'
      require "random/formatter"
      require "vmscope/rack"
      app = VMScope::Rack.new(proc { [200, {}, []] })
      random = Random.new(1)
      tokens = Array.new(2000) { [random.hex(8), random.hex, random.uuid, random.urlsafe_base64, random.alphanumeric(20)] }.flatten
      tokens.each { app.call({ "REQUEST_METHOD" => "GET", "SCRIPT_NAME" => "", "PATH_INFO" => "/reset/#{_1}" }) }
      assert_equal({ "GET /reset/:id" => tokens.size }, span_names(take_dump).tally)
    RUBY
  end
end
