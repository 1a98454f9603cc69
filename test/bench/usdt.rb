# frozen_string_literal: true

# Attaches bpftrace to Rubies that it starts. Measures a hot loop before, under and after the method probes,
# and how much of an incremental GC's marking the mark probes cover. Fails if a target is missed.

require File.join(ENV.fetch("VMSCOPE_SRC"), "test/dtrace/bpftrace")

SLOWDOWN = 1.05
COVERAGE = 0.85

# Gives the best of many rounds, in CPU time, which is what other load disturbs least.
HOT_LOOP = <<~RUBY
  def identity(value) = value
  def hot(count) = (identity(count).itself while (count -= 1) >= 0)

  def nanoseconds(rounds, count)
    Array.new(rounds) do
      start = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond)
      hot(count)
      Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond) - start
    end.min.fdiv(count)
  end
  before = nanoseconds(2000, 50_000)
RUBY

def verdict(met, text)
  puts "#{met ? "met   " : "MISSED"}  #{text}"
  met
end

def after_detaching(name, flag)
  script = %w[method cmethod].product(%w[entry return]).map { "usdt:*:ruby:#{_1.join("__")} { @fired = count(); }" }
  program = "puts before, nanoseconds(40, 1000); STDIN.gets; puts nanoseconds(2000, 50_000)"
  before, during, after = nil
  output = BPFTrace.run(script.join("\n"), program, setup: HOT_LOOP, options: [flag]) do |ruby, detach|
    before, during = Array.new(2) { Float(ruby.gets) }
    detach.call
    ruby.puts
    after = Float(ruby.gets)
  end
  abort "#{name}: the probes did not fire" if output[/^@fired: (\d+)/, 1].to_i < 1000
  verdict(after <= before * SLOWDOWN,
          format("%<name>s: %<before>.2f ns a turn before, %<during>.0f traced, %<after>.2f after: %<ratio>.3f, " \
                 "at most #{SLOWDOWN}", name:, before:, during:, after:, ratio: after / before))
end

MARKING = <<~BPFTRACE
  usdt:*:ruby:gc__mark__begin { @since = nsecs; }
  usdt:*:ruby:gc__mark__end { @marking = sum(nsecs - @since); }
BPFTRACE

def mark_coverage
  marking_ms = nil
  output = BPFTrace.run(MARKING, <<~RUBY, setup: "kept = Array.new(2_000_000) { [Object.new] }; GC.start") do |ruby|
    before = GC.stat(:marking_time)
    5.times do
      GC.start(immediate_mark: false, immediate_sweep: false)
      Object.new while GC.latest_gc_info(:state) == :marking
    end
    p GC.stat(:marking_time) - before
  RUBY
    marking_ms = Integer(ruby.gets)
  end
  share = Integer(output[/^@marking: (\d+)/, 1]) / 1e6 / marking_ms
  verdict(share >= COVERAGE, "mark probes: #{share.round(2)} of GC.stat's #{marking_ms} ms, at least #{COVERAGE}")
end

exit [after_detaching("interpreter", "--disable-yjit"), after_detaching("YJIT", "--yjit"), mark_coverage].all?
