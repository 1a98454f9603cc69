# frozen_string_literal: true

require "test_helper"
require "fileutils"
require "tmpdir"

# Runs docs/examples on the Ruby under test, and holds the docs to what they do.
class ExamplesTest < Minitest::Test
  EXAMPLES = File.join(ROOT, "docs/examples")
  PAGES = %w[README.md docs/gvl-events.md docs/fiber-events.md docs/gc-profiler.md].map { File.join(ROOT, _1) }.freeze
  RUN = File.join(EXAMPLES, "run")

  class << self
    def scratch
      @scratch ||= Dir.mktmpdir("examples").tap { |dir| Minitest.after_run { FileUtils.rm_rf(dir) } }
    end

    # One run of all the examples, from another folder and by a relative path: [stdout, stderr, status].
    def whole_run
      @whole_run ||= begin
        File.symlink(RbConfig.ruby, File.join(scratch, "my ruby"))
        FileUtils.cp_r(EXAMPLES, File.join(scratch, "my examples"))
        FileUtils.mkdir(File.join(scratch, "tmp"))
        Open3.capture3({ "TMPDIR" => File.join(scratch, "tmp") }, "my examples/run", "./my ruby", chdir: scratch)
      end
    end

    # Builds the extension once: [folder, stderr, status].
    def extension
      @extension ||= begin
        dir = File.join(scratch, "extension")
        FileUtils.cp_r(File.join(EXAMPLES, "gvl_wait"), dir)
        script = '"$0" extconf.rb && MAKEFLAGS= make'
        [dir, *Open3.capture3("sh", "-c", script, RbConfig.ruby, chdir: dir).drop(1)]
      end
    end
  end

  def test_run_shows_every_example_under_a_heading
    out, err, status = self.class.whole_run

    assert_predicate status, :success?, err
    assert_empty err
    assert_equal ["GVL events", "Fiber events", "Fiber events", "GC::Profiler"], out.scan(/^--- (.+?): /).flatten
  end

  def test_run_leaves_no_file_behind
    self.class.whole_run

    assert_equal files_in(EXAMPLES), files_in(File.join(self.class.scratch, "my examples"))
    assert_empty files_in(File.join(self.class.scratch, "tmp"))
  end

  def test_run_fails_with_an_example
    err = failure_with("shadow_stack.rb", "exit 3")

    assert_equal "error: the example 'Fiber events: a shadow stack' failed\n", err
  end

  def test_run_fails_with_the_extension
    err = failure_with("gvl_wait/gvl_wait.c", "#error no good")

    assert_includes err, "no good"
    assert_includes err, "did not build"
  end

  def test_run_refuses_what_is_not_a_patched_ruby
    errors = { [] => "usage:", ["./missing"] => "not an executable", ["false"] => "not a Ruby with the series" }
    errors.each do |args, text|
      _, err, status = Open3.capture3([RUN, RUN], *args)

      refute_predicate status, :success?
      assert_includes err, text
    end
  end

  def test_extension_compiles_with_no_warning
    _, err, status = self.class.extension

    assert_predicate status, :success?, err
    assert_empty err
  end

  def test_gvl_demo_charges_only_the_threads_that_compete
    out = output_of("GVL events")

    assert_match(/^busy 1: [1-9]\d* waits/, out)
    assert_match(/^busy 2: [1-9]\d* waits/, out)
    assert_match(/^asleep: 0 waits for the GVL, 0 ms$/, out)
  end

  # The thread gets no READY during the empty block, so only its last event tells that it waits.
  def test_gvl_wait_that_began_before_the_hook
    assert_equal "[true, true]\n", with_extension(<<~RUBY)
      thread = Thread.new { loop { Thread.pass } }
      p GVLWait.measure(thread) {}.fetch(thread).map(&:positive?)
    RUBY
  end

  def test_gvl_wait_counts_every_wakeup
    waits = with_extension(<<~RUBY)
      queue = Queue.new
      thread = Thread.new { loop { queue.pop } }
      settle = -> { Thread.pass until queue.empty? && thread.stop? }
      settle.call
      p GVLWait.measure(thread) { 50.times { queue << 1; settle.call } }.fetch(thread).first
    RUBY

    # Each preemption adds a wait.
    assert_includes 50...100, Integer(waits)
  end

  def test_gvl_wait_passes_on_errors
    assert_equal "IOError\nTypeError\nLocalJumpError\n:left\n", with_extension(<<~RUBY)
      GVLWait.measure(Thread.current) { raise IOError } rescue p $!.class
      GVLWait.measure(1) {} rescue p $!.class
      GVLWait.measure rescue p $!.class
      p GVLWait.measure { break :left }
    RUBY
  end

  def test_shadow_stack
    assert_equal <<~TEXT, output_of("Fiber events: a shadow stack").squeeze(" ")
      fiber_call first (transfer) root > first
      fiber_call worker (resume) root > first > worker
      fiber_return worker (yield) root > first
      fiber_return first (transfer) root
      fiber_call second (transfer) root > second
      fiber_call worker (kill) root > second > worker
      fiber_return worker (kill) root > second
      fiber_return second (finish) root
    TEXT
  end

  # In program.rb, line 12 resumes the fiber of lines 4 and 5, and line 13 runs the enumerator of 8 and 9.
  {
    over_both: [{}, [3, 7, 12, 13, 14]],
    into_resume: [{ 12 => :into }, [3, 7, 12, 4, 5, 13, 14]],
    out_of_resume: [{ 12 => :into, 4 => :out }, [3, 7, 12, 4, 13, 14]],
    into_next: [{ 13 => :into }, [3, 7, 12, 13, 8, 9, 14]],
    out_of_next: [{ 13 => :into, 8 => :out }, [3, 7, 12, 13, 8, 14]]
  }.each do |name, (commands, lines)|
    define_method(:"test_stepper_#{name}") do
      assert_equal lines, stops(File.join(EXAMPLES, "stepper/program.rb"), commands)
    end
  end

  def test_stepper_tells_nested_fibers_from_siblings
    Dir.mktmpdir do |dir|
      File.write(program = File.join(dir, "program.rb"), <<~RUBY)
        inner = Fiber.new do
          Fiber.yield
          itself
        end
        outer = Fiber.new do
          inner.resume
          itself
        end
        [outer.resume, inner.resume]
        itself
      RUBY

      assert_equal [1, 5, 9, 6, 7, 10], stops(program, { 9 => :into })
      assert_equal [1, 5, 9, 6, 2, 7, 10], stops(program, { 9 => :into, 6 => :into, 2 => :out })
      assert_equal [1, 5, 9, 6, 7, 3, 10], stops(program, { 9 => :into, 7 => :into })
    end
  end

  def test_gc_report
    costs = output_of("GC::Profiler").scan(/to a (\w+): (\d+) objects, (\d+) GC runs/)
                                     .to_h { |sink, *counts| [sink, counts.map(&:to_i)] }

    assert_operator costs.fetch("File").first, :<=, 10
    assert_equal 0, costs.fetch("File").last
    assert_includes 10_002..10_100, costs.fetch("StringIO").first
  end

  def test_code_in_the_docs_is_from_an_example_or_gives_the_values_shown
    sources = Dir["#{EXAMPLES}/**/*.{c,rb}"].map { File.read(_1) }
    excerpts, snippets = (blocks("c") + blocks("ruby")).partition { |code| sources.any? { _1.include?(code) } }

    refute_empty excerpts
    refute_empty snippets
    snippets.each do |code|
      values = code.scan(/ # => (.*\n)/).join

      refute_empty values, "This is in no example, and shows no value:\n#{code}"
      assert_equal values, ruby("-e", code.gsub(/^(.*) # => .*/, 'p((\1))'))
    end
  end

  def test_output_in_the_docs_is_what_the_examples_print
    # Counts of waits, milliseconds, objects and runs vary.
    mask = ->(text) { text.gsub(/\d+(?= (waits|ms|objects|GC runs))/, "N") }

    assert_equal sections.values.map(&mask), blocks("text").map(&mask)
  end

  def test_links_in_the_docs_lead_somewhere
    links = PAGES.flat_map { |page| File.read(page).scan(/\]\(([^)#]*)(?:#([^)]+))?\)/).map { [page, *_1] } }

    refute_empty links
    links.each do |page, path, anchor|
      target = path.empty? ? page : File.expand_path(path, File.dirname(page))

      assert_path_exists target
      assert_match(/^#+ #{anchor.tr("-", " ")}$/i, File.read(target, encoding: "UTF-8")) if anchor
    end
  end

  private

  def ruby(*)
    out, err, status = Open3.capture3(RbConfig.ruby, *)

    assert_predicate status, :success?, err
    out
  end

  def with_extension(code) = ruby("-I", self.class.extension.first, "-rgvl_wait", "-e", code)

  def sections = self.class.whole_run.first.split(/^\n--- /).drop(1).to_h { _1.split("\n", 2) }

  def output_of(heading) = sections.find { |title, _| title.start_with?(heading) }.last

  def blocks(language) = PAGES.flat_map { File.read(_1).scan(/^```#{language}\n(.*?)^```$/m).flatten }

  def files_in(dir) = Dir.glob("**/*", File::FNM_DOTMATCH, base: dir) - ["."]

  # The lines that the stepper stops at, if it steps over each line that has no command.
  def stops(program, commands)
    code = "Stepper.new(ARGV[0]) { |line| puts line; #{commands.inspect}.fetch(line, :over) }.run"
    ruby("-r", File.join(EXAMPLES, "stepper/stepper.rb"), "-e", code, program).split.map(&:to_i)
  end

  # Runs a copy of the examples with one file replaced, and returns its stderr.
  def failure_with(file, content)
    Dir.mktmpdir do |dir|
      FileUtils.cp_r("#{EXAMPLES}/.", dir)
      File.write(File.join(dir, file), content)
      _, err, status = Open3.capture3(File.join(dir, "run"), RbConfig.ruby)

      refute_predicate status, :success?
      err
    end
  end
end
