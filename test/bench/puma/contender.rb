# frozen_string_literal: true

require "json"
require "net/http"
require "socket"
require_relative "../../cpus"
require_relative "../estimate"

module Bench
  # A Puma that serves a Switch on the last CPU, and the connections on which it is given batches of requests.
  class Contender
    CONNECTIONS = 16

    def initialize(server)
      @server = server
      CPUs.pin(server.pid, CPUs::ALL.last)
    end

    def switch(setting) = control(setting)

    # Fails unless the last recording was the real thing.
    def verify
      found = JSON.parse(control("recorded"))
      whole = found["yjit"] && found.values_at("spans", "samples").all?(&:positive?)
      raise "the server was not recording under YJIT: #{found}" unless whole
    end

    # Opens the connections for the length of the block.
    def connect
      @sockets = Array.new(CONNECTIONS) { TCPSocket.new("127.0.0.1", @server.port) }
      yield
    ensure
      @sockets&.each(&:close)
    end

    # Keeps each connection busy until `count` requests have been answered. Returns the seconds that this took.
    def batch(path, count)
      request = "GET #{path} HTTP/1.1\r\nhost: 127.0.0.1\r\n\r\n"
      start = Bench.now
      busy = @sockets.first(count).each { |socket| socket.write(request) }
      unsent = count - busy.size
      until busy.empty?
        (IO.select(busy, nil, nil, 60) or raise "GET #{path} had no answer").first.each do |socket|
          read_response(socket)
          (unsent -= 1).negative? ? busy.delete(socket) : socket.write(request)
        end
      end
      Bench.now - start
    end

    private

    def control(name) = Net::HTTP.start("127.0.0.1", @server.port, nil) { _1.get("/switch/#{name}") }.tap(&:value).body

    def read_response(socket)
      head = socket.gets("\r\n\r\n")
      raise "the server answered #{head.inspect}" unless head&.start_with?("HTTP/1.1 200")

      socket.read(Integer(head[/^content-length: (\d+)/i, 1]))
    end
  end
end
