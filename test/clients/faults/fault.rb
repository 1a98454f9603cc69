# frozen_string_literal: true

require "rbconfig"
require_relative "../../cpus"

module Faults
  # A slow request of the store. `cause` is what the first finding must say, where only one cause is right.
  # Its text must match `query`, and name no query if there is none.
  class Fault
    attr_reader :name, :path, :cause, :query

    def initialize(name, path, requests: 8, cause: nil, query: nil)
      @name = name
      @path = path
      @requests = requests
      @cause = cause
      @query = query
    end

    def span = "GET #{path.sub(/\d+/, ":id")}"
    def warm_up(server) = server.get(path)

    # Makes the requests one after another, and yields when the dump is due. Returns the seconds of the longest.
    def provoke(server, _database)
      longest = Array.new(@requests) { seconds { server.get(path) } }.max
      yield
      longest
    end

    private

    def seconds
      start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
      yield
      Process.clock_gettime(Process::CLOCK_MONOTONIC) - start
    end
  end

  # The request wants a row that another session has locked, and is still waiting when the dump is taken.
  class LockedRow < Fault
    WAIT = 1.0

    def provoke(server, database)
      request = nil
      database.connect do |session|
        session.exec("BEGIN; SELECT FROM products WHERE id = #{path[/\d+/]} FOR UPDATE")
        request = Thread.new { server.get(path) }
        request.join(0.01) while request.alive? && session.exec("SELECT FROM pg_locks WHERE NOT granted").none?
        raise "#{span} did not wait for the lock" if request.join(WAIT)

        yield
      end
      request.join
      WAIT
    end
  end

  # The request has no fault, but other processes compete for the server's only CPU.
  class BusyNeighbours < Fault
    NEIGHBOURS = 4
    SPIN = "puts; $stdout.flush; finish = Time.now + 60; nil while Time.now < finish"

    def provoke(server, database, &)
      CPUs.pin(server.pid, CPUs::ALL.last)
      neighbours = Array.new(NEIGHBOURS) { IO.popen([RbConfig.ruby, "--disable-gems", "-e", SPIN]) }
      neighbours.each { |neighbour| CPUs.pin(neighbour.tap(&:gets).pid, CPUs::ALL.last) }
      super
    ensure
      neighbours&.each { |neighbour| Process.kill(:KILL, neighbour.pid) && neighbour.close }
      CPUs.pin(server.pid, *CPUs::ALL)
    end
  end
end
