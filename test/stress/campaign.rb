# frozen_string_literal: true

require "json"
require "rbconfig"
require "tempfile"

module Stress
  # Rounds with one thread model, each in a process of its own, so that a hang or a crash is a
  # failure with a seed.
  class Campaign
    ROUND = File.join(__dir__, "round.rb")
    MAX_FAILURES = 3

    attr_reader :passed, :failed

    def initialize(mn_threads, round: ROUND, hang_after: 60, out: $stdout)
      @mn_threads = mn_threads
      @round = round
      @hang_after = hang_after
      @out = out
      @passed = @failed = @events = @switches = @dumps = @samples = 0
    end

    def run(first_seed, duration)
      started = now
      first_seed.step do |seed|
        run_round(seed)
        @seconds = now - started
        break if @seconds >= duration || @failed == MAX_FAILURES
      end
      self
    end

    def summary
      "RUBY_MN_THREADS=#{@mn_threads}: #{@passed + @failed} rounds in #{@seconds.round} s, " \
        "#{@events} GVL events, #{@switches} fiber switches, #{@dumps} dumps checked, " \
        "with #{@samples} samples, #{@failed} rounds failed"
    end

    private

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    def run_round(seed)
      Tempfile.create("stress") do |log|
        trouble = supervise(spawn({ "RUBY_MN_THREADS" => @mn_threads.to_s }, RbConfig.ruby, "--disable-gems",
                                  @round, seed.to_s, %i[out err] => log, pgroup: true))
        output = File.read(log.path).scrub
        trouble ? report(seed, trouble, output) : count(JSON.parse(output.lines.last))
      end
    end

    # Returns what went wrong, or nil.
    def supervise(pid)
      waiter = Process.detach(pid)
      return waiter.value.success? ? nil : "ended with #{waiter.value}" if waiter.join(@hang_after)

      Process.kill(:SEGV, -pid) # Ruby answers with its backtraces
      waiter.join(10)
      "hung for #{@hang_after} s"
    ensure
      end_group(pid)
    end

    def end_group(pid)
      Process.kill(:KILL, -pid)
    rescue Errno::ESRCH
      nil
    end

    def count(result)
      @passed += 1
      @events += result.fetch("events")
      @switches += result.fetch("switches")
      @dumps += result.fetch("dumps")
      @samples += result.fetch("samples")
    end

    def report(seed, trouble, output)
      @failed += 1
      @out.puts "FAILED: seed #{seed} with RUBY_MN_THREADS=#{@mn_threads} #{trouble}\n" \
                "#{output[/.*?(?=^-- Other runtime information|\z)/m]}" \
                "Run that round again with: make stress SEED=#{seed} DURATION=0"
    end
  end
end
