# frozen_string_literal: true

require "socket"

module Faults
  # The slow HTTP service that the store calls, on a free port of loopback.
  module Carrier
    DELAY = 0.15
    BODY = '{"cents":499}'

    # Yields the port.
    def self.run
      TCPServer.open("127.0.0.1", 0) do |server|
        thread = Thread.new { loop { answer(server.accept) } }
        yield server.addr[1]
      ensure
        thread&.kill&.join
      end
    end

    def self.answer(socket)
      socket.gets("\r\n\r\n")
      sleep DELAY
      socket.write("HTTP/1.1 200 OK\r\ncontent-length: #{BODY.bytesize}\r\nconnection: close\r\n\r\n#{BODY}")
    ensure
      socket.close
    end
    private_class_method :answer
  end
end
