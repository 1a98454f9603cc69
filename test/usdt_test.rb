# frozen_string_literal: true

require "test_helper"
require "tmpdir"
require_relative "balance/probe_trial"

# Attaches the real bpftrace to Rubies that it starts. The probes' own tests are in the series.
class UsdtTest < Minitest::Test
  EXAMPLES = File.join(ROOT, "docs/examples/usdt")
  BATCH = 100
  TRACED_PROGRAMS = Integer(ENV.fetch("TRACED_PROGRAMS", BATCH))

  { interpreter: %w[--disable-yjit], yjit: %w[--yjit --yjit-call-threshold=1] }.each do |mode, options|
    define_method(:"test_generated_programs_pair_up_in_#{mode}") do
      (0...TRACED_PROGRAMS).each_slice(BATCH) do |seeds|
        trial = Balance::ProbeTrial.new(seeds.first..seeds.last, options)
        stacks = traced { trial.run }

        assert_empty stacks.errors.first(3), "seeds from #{seeds.first}"
        assert_operator stacks.calls, :>, seeds.size * 10
        assert_operator trial.raise_events, :>, 0
        assert_equal trial.raise_events, trial.raise_probes
      end
    end
  end

  def test_gvl_wait
    output = example("gvl_wait", <<~RUBY)
      waiter = Thread.new {}
      finish = Process.clock_gettime(Process::CLOCK_MONOTONIC) + 0.02
      nil until Process.clock_gettime(Process::CLOCK_MONOTONIC) > finish
      waiter.join
    RUBY
    waits = output.scan(/^@wait_us\[\d+\]: (\d+)$/).flatten.map(&:to_i)

    assert_equal 2, waits.size, output
    assert_operator waits.max, :>=, 20_000
  end

  def test_gc_pauses
    output = example("gc_pauses", "5.times { GC.start }", setup: "GC.start; GC.disable")

    assert_equal 5, output.scan(/^\[.*[)\]] +(\d+) \|/).flatten.sum(&:to_i), output
  end

  def test_slow_methods
    program = "fiber = Fiber.new { parked }.tap(&:resume); slow rescue fiber.resume"
    output = example("slow_methods", program, setup: <<~RUBY)
      def parked = Fiber.yield
      def slow = sleep(0.02) && raise
    RUBY

    assert_equal %w[slow parked], output.scan(/^\d+ ms Object#(\w+)$/).flatten
  end

  # The Ractor keeps its GVL, so the call is the first that the tracer hears of its thread.
  def test_slow_methods_of_a_busy_thread
    output = example("slow_methods", "GO = true; busy.take", options: %w[-W0], setup: <<~RUBY)
      def slow = sleep(0.02)
      busy = Ractor.new do
        Ractor.main.send(:running)
        nil until Object.const_defined?(:GO)
        slow
      end
      Ractor.receive
    RUBY

    assert_includes output.scan(/^\d+ ms Object#(\w+)$/).flatten, "slow"
  end

  def test_allocations
    output = example("allocations", "make", setup: <<~RUBY)
      eval(<<~'CODE', nil, "shop.rb", 1)
        def make = 100.times.map do |i|
          text = :item.name.dup
          list = [text, i]
          { list:, object: Object.new }
        end
      CODE
    RUBY

    { strings: 2, arrays: 3, hashes: 4, objects: 4 }.each do |kind, line|
      assert_includes output, "@#{kind}[shop.rb, #{line}]: 100\n"
    end
  end

  def test_require_time
    output = Dir.mktmpdir do |folder|
      File.write(File.join(folder, "outer.rb"), 'require "inner"')
      File.write(File.join(folder, "inner.rb"), "sleep 0.02; raise")
      example("require_time", 'require "outer" rescue nil', options: ["-I", folder])
    end
    times = output.scan(/^@require_us\[(\w+)\]: (\d+)$/).to_h.transform_values(&:to_i)

    assert_operator times.fetch("inner"), :>=, 20_000
    assert_operator times.fetch("outer"), :>=, times.fetch("inner")
  end

  def test_require_time_of_names_that_are_cut_alike
    output = Dir.mktmpdir(["a long name", "x" * 64]) do |folder|
      File.write(File.join(folder, "outer.rb"), "require \"\#{__dir__}/inner\"; sleep 0.02")
      File.write(File.join(folder, "inner.rb"), "")
      example("require_time", "require #{File.join(folder, "outer").dump}")
    end

    assert_operator Integer(output[/^@require_us\[.*\]: (\d+)$/, 1]), :>=, 20_000
  end

  def test_the_page_names_every_example_and_every_probe
    page = File.read(File.join(ROOT, "docs/usdt.md"), encoding: "UTF-8")
    probes = File.read(File.join(ENV.fetch("VMSCOPE_SRC"), "probes.d")).scan(/^ *probe (?!insn)(\w+)/).flatten

    assert_equal Dir.children(EXAMPLES).sort, page.scan(%r{\(examples/usdt/(.+?)\)}).flatten.uniq.sort
    assert_empty(probes.reject { page.include?("`#{_1}`") })
  end

  private

  def example(name, program, **) = traced { BPFTrace.run(File.read(File.join(EXAMPLES, "#{name}.bt")), program, **) }

  def traced
    yield
  rescue BPFTrace::Unavailable => e
    raise if ENV.key?("TRACED_PROGRAMS")

    warn "#{self.class}: NO PROBE IS TESTED: #{e.message}"
    skip e.message
  end
end
