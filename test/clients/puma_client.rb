# frozen_string_literal: true

require_relative "helper"
require "net/http"

# Puma serves concurrent connections on loopback, under a GVL hook, and stops when told to.
class PumaClient < ClientTest
  CONNECTIONS = 8
  REQUESTS = 25

  def test_threads_serve_every_request
    serve(workers: 0) { |port, pid| assert_equal [pid], post_all(port) }
  end

  def test_forked_workers_serve_every_request
    serve(workers: 2) { |port, pid| refute_includes post_all(port), pid }
  end

  private

  def serve(workers:)
    command = [RbConfig.ruby, Gem.bin_path("puma", "puma"), "-C", File.join(__dir__, "puma_app.rb"), "-w", workers.to_s]
    Open3.popen2e(*command, chdir: @folder) do |_, output, server|
      log = read_until_booted(output, workers)
      yield port_in(log, "Listening"), server.pid
      Net::HTTP.start("127.0.0.1", port_in(log, "control server"), nil) { |http| http.get("/stop").value }
      assert_match(/Goodbye!/, log << output.read)
      assert_predicate server.value, :success?, log
    ensure
      Process.kill(:KILL, server.pid) if server.alive? # its workers then end by themselves
    end
  end

  def read_until_booted(output, workers)
    log = +""
    output.each_line do |line|
      log << line
      return log if log.include?("Use Ctrl-C to stop") && log.scan("booted in").size == workers
    end
    flunk "Puma did not boot:\n#{log}"
  end

  def port_in(log, label) = Integer(log[%r{#{label} on http://127\.0\.0\.1:(\d+)}, 1])

  # Checks each response, and returns the processes that answered.
  def post_all(port)
    connections = Array.new(CONNECTIONS) { |index| Thread.new { post_some(port, "connection #{index}") } }
    exchanges = connections.flat_map(&:value)

    assert_equal CONNECTIONS * REQUESTS, exchanges.size
    exchanges.each { |sent, response| assert_equal ["200", sent.reverse], [response.code, response.body] }
    assert_operator exchanges.uniq { |_, response| response["x-gvl-wait"] }.size, :>, CONNECTIONS
    exchanges.map { |_, response| Integer(response["x-pid"]) }.uniq
  end

  def post_some(port, label)
    Net::HTTP.start("127.0.0.1", port, nil, read_timeout: 30) do |http| # nil: never through a proxy
      Array.new(REQUESTS) do |index|
        text = "#{label}, request #{index}"
        [text, http.post("/", text, "content-type" => "text/plain")]
      end
    end
  end
end
