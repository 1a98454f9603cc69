# frozen_string_literal: true

require_relative "recorder_test_case"

# The samples that are followed across GC runs, and the findings that come of them.
class RetainedTest < RecorderTestCase
  SETUP = <<~RUBY.tr("\n", ";")
    def memory = take_dump.trace.memory
    def report(dump = take_dump) = VMScope::Report.new(dump, limit: 50).to_h
    def leaks(found = report) = found[:findings].select { _1[:scope] == "memory" }.map { [_1[:cause], _1.dig(:location, :line), _1[:span]] }
    def churn = 300.times { "." * 600 }
    def serve(count) = count.times { |i| Timeline.span("GET /other") { churn }; Timeline.span("GET /own") { yield i }; GC.start(full_mark: i % 100 == 99) if i % 10 == 9 }
    KEPT = []
  RUBY

  def assert_program(source, ...) = super(SETUP + source, ...)

  def test_a_followed_object_is_freed_and_finalized_in_the_same_run_as_without_the_recorder
    assert_program <<~RUBY
      FINALIZED = []
      FINALIZER = proc { FINALIZED << GC.count }
      # The thread takes its machine stack with it, so nothing there keeps an object.
      def fill(weak) = in_thread { 3000.times { |i| KEPT << (weak[i] = "." * 600).tap { ObjectSpace.define_finalizer(_1, FINALIZER) } } }
      def life(old)
        fill(weak = ObjectSpace::WeakMap.new)
        4.times { GC.start } if old
        yield
        FINALIZED.clear
        KEPT.clear
        first = GC.count
        GC.start(full_mark: old)
        [weak.keys.size, FINALIZED.map { _1 - first }.tally]
      end
      GC.disable
      [false, true].each do |old|
        without = life(old) { nil }
        assert_equal [0, { 1 => 3000 }], without
        Timeline.start(allocation_interval: 1024)
        assert_equal without, life(old) { Timeline.dump("alive.dump") }
        Timeline.stop
        assert_operator entries(load_dump("alive.dump"), :memory, :kept).count { _1[:size] == 640 }, :>, 200
      end
    RUBY
  end

  def test_what_is_freed_leaves_the_set_and_what_is_moved_stays_in_it
    assert_program <<~RUBY
      def kept_bytes = memory.kept.select { [640, 5001].include?(_1.size) }.sum(&:bytes)
      Timeline.start(allocation_interval: 16 << 10)
      in_thread { 10_000.times { |i| KEPT << ("." * 600); KEPT << ("." * 5000) if i % 8 == 0; "." * 600 } }
      Timeline.dump("young.dump")
      GC.verify_compaction_references(expand_heap: true, toward: :empty)
      assert_in_epsilon 12_650_000, kept_bytes, 0.2
      KEPT.clear
      GC.start
      assert_operator kept_bytes, :<, 300_000
    RUBY
  end

  def test_thinning_leaves_each_lines_sum_unbiased
    assert_program <<~RUBY
      retained = Array.new(4) do
        lists = [100_000, 1000, 32, 50_000].map { Array.new(_1) }
        Timeline.start(allocation_interval: 1024)
        lists[0].fill { "." * 280 }
        lists[1].fill { String.new(capacity: 32_000) }
        lists[2].fill { String.new(capacity: 1_000_000) }
        lists[3].fill { "." * 600 }
        4.times { GC.start }
        dump = take_dump
        Timeline.stop
        assert_includes 1400..2048, entries(dump, :memory, :kept).size
        assert_operator entries(dump, :history, :allocation).size, :>, 3000
        report(dump).dig(:memory, :retained).to_h { [_1.dig(:location, :line), _1[:bytes]] }
      end
      (4..7).each { |line| assert_in_epsilon 32_000_000, retained.sum { _1.fetch(line) } / retained.size, 0.15, "line \#{line}" }
    RUBY
  end

  def test_a_leak_older_than_the_rings_and_the_stacks_is_named_with_its_line_and_span
    assert_program <<~RUBY
      Timeline.start(max_bytes: 64 << 10, allocation_interval: 16 << 10)
      def leak = KEPT << ("." * 30_000)
      serve(600) do |i|
        leak
        5.times { |j| eval("String.new(capacity: 200_000)", nil, "\#{"new code " * 10}\#{i} \#{j}") }
        50.times { Timeline.span("tiny") { nil } }
      end
      dump = take_dump
      trace = dump.trace
      assert_equal [["retained", 2, "GET /own"]], leaks(report(dump))

      own = trace.memory.kept.select { _1.size == 30_001 }
      assert_operator own.count { _1.time < trace.from_ns }, :>, own.size / 2
      assert_operator own.count { _1.time < trace.memory.allocations.first.time }, :>, own.size / 2
      assert_equal ["GET /own"], own.map(&:span).uniq
      assert_equal [[2, "Object#leak"]], entries(dump, :memory, :kept).select { _1[:size] == 30_001 }
                                                                     .map { |one| one[:frames].find { _1.label != "String#*" }.then { [_1.line, _1.label] } }.uniq
      refute_includes File.binread("test.\#{$$}.dump"), "new code 0 0", "the first generation of stacks is still there"
    RUBY
  end

  def test_small_objects_and_a_buffer_are_leaks_and_caches_are_not
    { "100.times { KEPT << (\".\" * 100) }" => true, "(@log ||= +\"\") << (@line ||= \".\" * 60_000)" => true,
      "30.times { |j| KEPT[((30 * i) + j) % 4000] ||= \".\" * 600 }" => false,
      "30.times { KEPT << (\".\" * 600); KEPT.shift if KEPT.size > 4000 }" => false,
      "30.times { KEPT[rand(4000)] = \".\" * 600 }" => false, "churn" => false }.each do |work, leak|
      assert_program <<~RUBY
        Timeline.start(allocation_interval: 32 << 10)
        serve(500) { |i| #{work} }
        assert_equal #{leak ? [["retained", 2, "GET /own"]] : []}, leaks, #{work.dump}
      RUBY
    end
  end

  # In a large heap, an entry of the cache sees only one or two runs in its life.
  def test_a_cache_that_turns_over_between_few_gc_runs_is_steady
    assert_program <<~RUBY
      GC.disable
      Timeline.start(allocation_interval: 32 << 10)
      3000.times { |i| 16.times { KEPT << ("." * 600); KEPT.shift if KEPT.size > 20_000 }; GC.start if i % 750 == 749 }
      assert_equal [["steady", 3]], report.dig(:memory, :retained).first(1).map { [_1[:trend], _1.dig(:location, :line)] }
      assert_empty leaks
    RUBY
  end

  def test_a_hash_of_numbers_that_keeps_doubling_is_a_leak_and_one_of_a_bounded_size_is_not
    { "nil" => [["retained", 3, "GET /own"]], "seen.shift if seen.size > 150_000" => [] }.each do |bound, found|
      assert_program <<~RUBY
        Timeline.start
        seen = {}
        serve(700) { |i| 2000.times { |j| seen[(2000 * i) + j] = true; #{bound} } }
        assert_equal #{found}, leaks
      RUBY
    end
  end

  def test_a_script_that_loads_libraries_has_no_leak
    assert_program <<~RUBY
      Timeline.start(allocation_interval: 16 << 10)
      %w[json yaml erb optparse net/http openssl rdoc/rdoc rdoc/markdown prism ripper bundler reline rubygems/package].each do |name|
        require name
        2.times { GC.start }
      end
      assert_operator memory.kept.sum(&:bytes), :>, 4 << 20
      assert_empty leaks
    RUBY
  end

  def test_an_application_that_loads_its_own_files_has_no_leak
    assert_program <<~RUBY
      300.times { |i| File.write("model\#{i}.rb", "TABLE\#{i} = Array.new(100) { '.' * 600 }") }
      Timeline.start(allocation_interval: 32 << 10)
      300.times { |i| require "./model\#{i}"; churn; GC.start if i % 15 == 0 }
      assert_operator memory.kept.sum(&:bytes), :>, 12 << 20
      assert_empty leaks
    RUBY
  end

  def test_a_leak_is_named_in_a_script_that_was_required_and_inside_a_method_called_load
    assert_program <<~RUBY
      File.write("task.rb", "data = Marshal.dump('.' * 30_000)\n500.times { |i| KEPT << Marshal.load(data); churn; GC.start if i % 25 == 0 }")
      Timeline.start
      require "./task"
      assert_equal [["retained", 2, nil]], leaks
    RUBY
  end

  def test_memory_that_a_c_library_keeps_is_told_from_rubys
    assert_program <<~RUBY
      $VERBOSE = nil # about a gem that later Rubies do not bundle
      require "fiddle"
      block = "." * 300_000
      Timeline.start
      serve(400) { Fiddle::Pointer.new(Fiddle::Function.new(Fiddle::Handle::DEFAULT["malloc"], [:size_t], :voidp).call(block.size).to_i)[0, block.size] = block; sleep 0.003 }
      assert_equal [["native_memory", nil, nil]], leaks
    RUBY
  end

  def test_what_a_server_builds_before_its_first_request_is_no_leak
    assert_program <<~RUBY
      Timeline.start
      600.times { |i| KEPT << ("." * 30_000); churn; GC.start if i % 30 == 0 }
      serve(10) { churn }
      assert_empty leaks
    RUBY
  end

  def test_a_forked_child_starts_afresh
    assert_program <<~RUBY
      Timeline.start(allocation_interval: 16 << 10)
      serve(400) { KEPT << ("." * 30_000) }
      forked = now
      in_child do
        serve(400) { KEPT << ("." * 40_000) }
        own = memory
        assert_operator (own.kept + own.allocations + own.points).map(&:time).min, :>=, forked
        assert_empty own.kept.select { _1.size == 30_001 }
        assert_equal [["retained", 5, "GET /own"]], leaks
      end
      assert_operator memory.kept.count { _1.size == 30_001 }, :>, 100
    RUBY
  end

  # The VM follows 4,096 at most.
  def test_each_recording_gives_back_all_that_it_followed
    assert_program <<~RUBY
      30.times do |turn|
        Timeline.start(allocation_interval: 1024)
        ThreadTime.enable if turn == 15
        400.times { KEPT << String.new(capacity: 20_000 + turn) }
        Timeline.stop
        sizes = entries(take_dump, :memory, :kept).map { _1[:size] }.grep(20_000..20_100).tally
        assert_equal [20_001 + turn], sizes.keys
        assert_operator sizes.values.sum, :>, 380
      end
    RUBY
  end
end
