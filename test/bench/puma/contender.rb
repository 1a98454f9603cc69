# frozen_string_literal: true

require "tmpdir"
require_relative "../../clients/puma_server"

module Bench
  # A Puma that runs only while it is given a slice of time, so that two can share a CPU by turns.
  class Contender
    CONNECTIONS = 16
    CPUS = File.read("/proc/self/status")[/^Cpus_allowed_list:\s*(\S+)/, 1].scan(/\d+/).minmax_by(&:to_i)

    Burst = Data.define(:requests, :seconds, :cpu_seconds) do
      def rate = requests / seconds
      def cpu_us = cpu_seconds * 1e6 / requests
    end

    def self.run(vmscope:)
      env = { "WITH_VMSCOPE" => vmscope ? "1" : "0", "RUBY_YJIT_ENABLE" => "1" }
      Dir.mktmpdir do |folder|
        PumaServer.run(File.join(__dir__, "app.ru"), env:, chdir: folder) do |server|
          raise "the wrong app is being served" unless server.get("/").key?("server-timing") == vmscope

          yield new(server)
        end
      end
    end

    def self.pin(pid, cpu) = system("taskset", "-apc", cpu, pid.to_s, out: File::NULL, exception: true)

    def initialize(server)
      @server = server
      self.class.pin(server.pid, CPUS.last)
    end

    # Keeps it under load, and stopped, for the length of the block. That gives it slices.
    def burst(path)
      signal(:STOP)
      @seconds = 0.0
      cpu_before = cpu_time
      requests = under_load(path) { yield self }
      Burst.new(requests, @seconds, cpu_time - cpu_before)
    ensure
      signal(:CONT)
    end

    def slice(seconds)
      start = now
      signal(:CONT)
      sleep seconds
      signal(:STOP)
      @seconds += now - start
    end

    private

    def signal(name) = Process.kill(name, @server.pid)
    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    # The id that Linux's clock_getcpuclockid() gives.
    def cpu_time = Process.clock_gettime((~@server.pid << 3) | 2)

    # Returns the number of responses.
    def under_load(path)
      url = "http://127.0.0.1:#{@server.port}#{path}"
      IO.popen(["wrk", "-t1", "-c#{CONNECTIONS}", "-d30s", "--timeout", "30s", url]) do |wrk|
        begin
          sleep 0.05 # for it to connect
          yield
        ensure
          Process.kill(:INT, wrk.pid)
        end
        responses(wrk.read)
      end
    end

    def responses(summary)
      count = summary[/(\d+) requests in/, 1].to_i
      count.zero? || summary.match?(/Socket errors|Non-2xx/) ? raise("the load failed:\n#{summary}") : count
    end
  end
end
