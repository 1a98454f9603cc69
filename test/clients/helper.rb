# frozen_string_literal: true

require "json"
require "minitest/autorun"
require "open3"
require "rbconfig"
require "tmpdir"

File.read(File.join(__dir__, "gems.txt")).scan(/^([\w-]+):(\S+)/) { |name, version| gem name, version }

# What the clients' tests share. Each file runs in a process of its own, once for each kind of thread.
class ClientTest < Minitest::Test
  MN_THREADS = ENV.fetch("RUBY_MN_THREADS") == "1"

  # A sleeping M:N thread has no native thread.
  sleeper = Thread.new { sleep }
  Thread.pass until sleeper.stop?
  abort "error: RUBY_MN_THREADS had no effect" unless sleeper.native_thread_id.nil? == MN_THREADS
  sleeper.kill.join

  def setup = @folder = Dir.mktmpdir
  def teardown = FileUtils.remove_entry(@folder)

  private

  def path(name) = File.join(@folder, name)
  def write(name, text) = path(name).tap { |file| File.write(file, text) }
  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

  # Holds the GVL for this much of the process's CPU time, however busy the machine is.
  def spin(seconds)
    finish = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) + seconds
    nil while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < finish
  end

  def named_thread(name)
    Thread.new do
      Thread.current.name = name
      yield
    end
  end

  def output_of(*command, **)
    output, status = Open3.capture2e(*command, **)
    assert_predicate status, :success?, output
    output
  end
end
