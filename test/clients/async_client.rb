# frozen_string_literal: true

require_relative "helper"
require "async"
require "socket"

# Async runs tasks on fibers, through a fiber scheduler. Each reactor here has a new thread, as the
# main thread is never M:N.
class AsyncClient < ClientTest
  CONNECTIONS = 20

  def test_tasks_talk_over_sockets_at_once
    assert_equal(Array.new(CONNECTIONS) { |index| "TASK #{index}\n" }, in_reactor { |task| converse(task) })
  end

  def test_timeout_and_stop_unwind_their_tasks
    unwound = []
    in_reactor do |task|
      sleeper = task.async do
        sleep
      ensure
        unwound << :stopped
      end
      task.with_timeout(0.01) { sleep }
    rescue Async::TimeoutError
      unwound << :timed_out
      sleeper.stop
    end

    assert_equal %i[timed_out stopped], unwound
  end

  def test_fiber_events_follow_the_scheduler
    pairs = []
    in_reactor do |task|
      stack = Fiber.nesting
      trace = TracePoint.new(:fiber_call, :fiber_return, :fiber_switch) do |tp|
        stack.push(tp.fiber) if tp.event == :fiber_call
        stack.pop if tp.event == :fiber_return
        pairs << [Fiber.nesting, stack.dup] if tp.event == :fiber_switch
      end
      trace.enable { converse(task) }
    end

    assert_operator pairs.size, :>=, 4 * CONNECTIONS
    pairs.each { |nesting, stack| assert_equal nesting, stack }
  end

  private

  def in_reactor(&) = Thread.new { Sync(&) }.value

  # No client gets its answer until all have connected, so this ends only if the tasks overlap.
  def converse(task)
    TCPServer.open("127.0.0.1", 0) do |server|
      clients = Array.new(CONNECTIONS) { |index| task.async { ask(server.addr[1], "task #{index}") } }
      Array.new(CONNECTIONS) { server.accept }.each do |peer|
        peer.write(peer.gets.upcase)
        peer.close
      end
      clients.map(&:wait)
    end
  end

  def ask(port, question)
    TCPSocket.open("127.0.0.1", port) do |socket|
      socket.puts(question)
      socket.read
    end
  end
end
