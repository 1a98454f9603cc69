# frozen_string_literal: true

require_relative "recorder_test_case"

# A request's time before the application. clients/queueing_client.rb has the real Puma.
class QueueingTest < RecorderTestCase
  SETUP = <<~RUBY.tr("\n", ";")
    require "socket"
    require "vmscope/rack"
    APP = VMScope::Rack.new(proc { [200, {}, []] })
    def serve(extra = {}) = { "REQUEST_METHOD" => "GET", "PATH_INFO" => "/", **extra }.tap { APP.call(_1) }.fetch("vmscope.time")
    def connection = TCPServer.open("127.0.0.1", 0) { |server| [TCPSocket.new("127.0.0.1", server.addr[1]), server.accept] }
  RUBY

  def assert_program(source) = super(SETUP + source)

  def test_the_connection_tells_when_the_request_came
    assert_program <<~RUBY
      client, socket = connection
      sleep 0.1 # a connection that is kept alive
      sent = now
      client.write("GET")
      sleep 0.2
      time = serve("puma.socket" => Struct.new(:to_io).new(socket))
      assert_includes (180 * MS)..(now - sent), time.queued + time.wall
      assert_equal time.queued, VMScope::Report.new(take_dump).to_h.dig(:slowest_spans, 0, :queued_ns)
    RUBY
  end

  def test_a_wait_from_before_the_request_came_is_not_its_own
    assert_program <<~RUBY
      client, socket = connection
      worker = Thread.new { Thread.pass; $passed = true; Thread.pass; serve("puma.socket" => socket) }
      nil until $passed ||= nil
      until_then = now + (50 * MS)
      nil while now < until_then
      sent = now
      client.write_nonblock("GET")
      time = worker.value
      assert_operator time.queued + time.wall, :<=, now - sent + (10 * MS)
    RUBY
  end

  def test_a_proxys_header_in_each_unit
    assert_program <<~'RUBY'
      ["t=%<seconds>d.%<ms>03d", "%<seconds>d%<ms>03d", "t=%<seconds>d%<us>06d"].each do |style|
        began = Time.now - 2
        queued = serve("HTTP_X_REQUEST_START" => format(style, seconds: began.to_i, ms: began.usec / 1000, us: began.usec)).queued
        assert_includes (1990 * MS)..(((Time.now - began) * 1e9) + MS), queued
      end
      upload = serve("HTTP_X_REQUEST_START" => "t=#{(Time.now - 30).to_f.round(3)}", "puma.request_body_wait" => 29_000.0)
      assert_includes (990 * MS)..(20_000 * MS), upload.queued
    RUBY
  end

  def test_it_is_not_known_without_either
    assert_program <<~'RUBY'
      closed = connection.last.tap(&:close)
      sockets = [nil, Object.new, UNIXSocket.pair.first, closed].map { { "puma.socket" => _1 } }
      headers = ["", "soon", "\xFF", "t=1", "t=#{Time.now.to_i + 60}", "t=#{Time.now.to_i - 3600}"].map { { "HTTP_X_REQUEST_START" => _1 } }
      assert_equal [nil], (sockets + headers).map { serve(_1).queued }.uniq
      assert_equal [nil], VMScope::Report.new(take_dump).to_h[:slowest_spans].map { _1[:queued_ns] }.uniq
    RUBY
  end
end
