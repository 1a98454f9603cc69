# frozen_string_literal: true

require "json"
require "vmscope"
require_relative "helper"
require_relative "puma_server"

# An overloaded Puma: the time in its queue, and whether the advice on threads is borne out.
class QueueingClient < ClientTest
  CLIENTS = 8
  REQUESTS = 6
  APP = <<~'RUBY'
    require "json"
    require "vmscope/rack"
    def running = VMScope::ThreadTime.of(Thread.current).running / 1e9
    use VMScope::Rack, on_finish: ->(env, time) { STDERR.write("time: #{JSON.generate([env["QUERY_STRING"], time.queued + time.wall])}\n") }
    run(lambda do |env|
      case env["PATH_INFO"]
      when "/wait" then sleep 0.05
      when "/compute" then (running + 0.03).then { |finish| 1000.times {} while running < finish }
      when "/dump" then VMScope::Timeline.dump("dump")
      end
      [200, {}, ["ok"]]
    end)
  RUBY
  Run = Data.define(:seconds, :shares, :findings)

  def test_with_keep_alive = assert_true_times(overload("/wait", threads: 2))
  def test_without_keep_alive = assert_true_times(overload("/wait", threads: 2, keep_alive: false))

  def test_more_threads_help_an_app_that_waits
    few = overload("/wait", threads: 1)
    assert_equal ["queued", 1, true, "threads"], queue_of(few), few.findings.first[:text]
    assert_operator overload("/wait", threads: 4).seconds, :<, 0.5 * few.seconds
  end

  def test_they_do_not_help_an_app_that_computes
    few = overload("/compute", threads: 1)
    assert_includes %w[processes cpu], queue_of(few).last, few.findings.first[:text]
    assert_operator overload("/compute", threads: 4).seconds, :>=, 0.03 * CLIENTS * REQUESTS
  end

  private

  def queue_of(run) = run.findings.first.then { [_1[:cause], *_1[:queue]&.values_at(:threads, :all_busy, :advice)] }

  def assert_true_times(run)
    assert_operator run.shares.max, :<=, 1
    assert_operator run.shares.sort[run.shares.size / 2], :>=, 0.9
  end

  def overload(path, threads:, keep_alive: true)
    PumaServer.run("-t", "#{threads}:#{threads}", write("config.ru", APP), chdir: @folder) do |server|
      seen = nil
      seconds = timed do
        seen = Array.new(CLIENTS) { |number| Thread.new { client(server, path, number, keep_alive) } }.map(&:value)
      end
      server.get("/dump").value
      findings = VMScope::Report.new(VMScope::Dump.load(File.join(@folder, "dump"))).to_h[:findings]
      Run.new(seconds, shares(server, seen.reduce(:merge)), findings)
    end
  end

  # Returns the seconds that each of its requests took, by the query that tells it apart.
  def client(server, path, number, keep_alive)
    ids = Array.new(REQUESTS) { "#{number}-#{_1}" }
    return ids.to_h { |id| [id, timed { server.get("#{path}?#{id}").value }] } unless keep_alive

    server.connect { |http| ids.to_h { |id| [id, timed { http.get("#{path}?#{id}").value }] } }
  end

  def shares(server, seen)
    server.wait_for { server.log.scan(/^time: /).size > seen.size }
    told = server.log.scan(/^time: (.*)/).to_h { |(line)| JSON.parse(line) }
    seen.map { |id, seconds| told.fetch(id) / 1e9 / seconds }
  end

  def timed
    start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    yield
    Process.clock_gettime(Process::CLOCK_MONOTONIC) - start
  end
end
