# frozen_string_literal: true

require "open3"
require "tmpdir"

module Faults
  # A Redis of its own, which listens only on a Unix socket in a private folder.
  module Redis
    # Yields its URL.
    def self.run
      Dir.mktmpdir do |folder|
        socket = File.join(folder, "redis.sock")
        command = ["redis-server", "--port", "0", "--unixsocket", socket, "--save", ""]
        Open3.popen2e(*command, chdir: folder) do |_, output, process|
          log = +""
          log << (output.gets || raise("Redis did not start:\n#{log}")) until log.match?(/ready to accept/i)
          yield "unix://#{socket}"
        ensure
          Process.kill(:KILL, process.pid) if process.alive?
        end
      end
    end
  end
end
