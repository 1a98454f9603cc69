# frozen_string_literal: true

require "net/http"
require "open3"
require "rbconfig"

# The real Puma in a process of its own, on a free port of loopback.
class PumaServer
  CONFIG = File.join(__dir__, "rack/puma.rb")
  private_constant :CONFIG

  # Boots it with these arguments, yields it and stops it. Returns the block's value.
  def self.run(*, workers: 0, env: {}, chdir: Dir.pwd, &)
    command = [RbConfig.ruby, Gem.bin_path("puma", "puma"), "-C", CONFIG, "-w", workers.to_s, *]
    started_by(env, *command, workers:, chdir:, &)
  end

  # The same for any command that boots Puma with that configuration, given as to Process.spawn.
  def self.started_by(*command, workers: 0, **)
    Open3.popen2e(*command, **) do |_, output, process|
      server = new(output, process, workers)
      yield(server).tap { server.stop }
    ensure
      Process.kill(:KILL, process.pid) if process.alive? # its workers then end by themselves
      server&.reader&.join
    end
  end

  attr_reader :port, :log, :reader

  def initialize(output, process, workers)
    @process = process
    @log = +""
    @lines = Queue.new
    @reader = Thread.new { read(output) }
    wait_for { log.include?("Use Ctrl-C to stop") && log.scan("booted in").size == workers }
    @port = port_of("Listening")
  end

  def pid = @process.pid
  def get(path) = connect { |http| http.get(path) }

  # The nil is for no proxy.
  def connect(to = port, &) = Net::HTTP.start("127.0.0.1", to, nil, read_timeout: 60, max_retries: 0, &)

  # Adds what Puma prints to the log, until the block is true.
  def wait_for
    log << (@lines.pop(timeout: 60) || raise("Puma did not print what was expected:\n#{log}")) until yield
  end

  def stop
    connect(port_of("control server")) { |http| http.get("/stop").value }
    wait_for { log.include?("Goodbye!") }
    raise "Puma ended with #{@process.value}:\n#{log}" unless @process.value.success?
  end

  private

  def read(output)
    output.each_line { |line| @lines << line.scrub }
  ensure
    @lines.close
  end

  def port_of(label) = Integer(log[%r{#{label} on http://127\.0\.0\.1:(\d+)}, 1])
end
