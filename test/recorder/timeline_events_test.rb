# frozen_string_literal: true

require_relative "recorder_test_case"

# What the timeline records.
class TimelineEventsTest < RecorderTestCase
  def test_each_wait_has_its_reason_and_waker
    assert_program <<~RUBY
      require "waits"
      Thread.main.name = "main"
      Timeline.start
      waits = Waits.all.each do |wait|
        thread = blocked_thread(wait.name.to_s, &wait.block)
        sleep 0.01
        wait.release.call(thread)
        thread.join
      end
      named_thread("joiner") { named_thread("joined") { release_gvl }.join }.join
      named_thread("native") { Zlib.deflate("." * 100_000) }.join

      dump = take_dump
      expected = waits.to_h { [_1.name.to_s, [_1.reason, _1.woken ? "main" : nil]] }
      expected.merge("joiner" => [:join, "joined"], "joined" => [:io, nil], "native" => [:native, nil]).each do |name, (reason, waker)|
        assert_equal [reason, :exit], events(dump, :suspended, thread: name).map(&:first).uniq - [:preempted], name
        assert_equal [waker].compact, events(dump, :ready, thread: name).filter_map { dump.threads[_1.first]&.name }, name
      end
    RUBY
  end

  def test_where_a_holder_was_preempted
    [[], ["--yjit"]].each { |options| assert_program <<~RUBY, *options }
      def spin = (nil until $done)
      def give_way = 2.times { Thread.pass }
      RubyVM::YJIT.enabled? && ($done = true) && 100.times { spin }
      $done = false
      Timeline.start
      busy = named_thread("busy") { spin }
      named_thread("polite") { give_way }.join
      $done = true
      busy.join

      dump = take_dump
      preempted, passed = %w[busy polite].map { events(dump, :suspended, thread: _1).first }
      assert_equal %i[preempted pass], [preempted.first, passed.first]
      assert_equal [["program.rb", 1, "Object#spin"], ["program.rb", 6, "block in <main>"]], dump.location(preempted.second).first(2).map { _1.to_h.values }
    RUBY
  end

  def test_where_a_thread_blocked_for_long
    assert_program <<~RUBY
      def nap = sleep
      def deep(depth) = depth.zero? ? nap : deep(depth - 1)
      Timeline.start
      alone = named_thread("alone") { Thread.pass until Thread.main.stop?; deep(5); 100.times { release_gvl } }
      sleep 0.01 until alone.stop?
      sleep 0.002
      alone.wakeup.join
      dump = take_dump
      by_reason = events(dump, :suspended, thread: "alone").group_by(&:first).transform_values { _1.map(&:second) }
      frames = dump.location(by_reason[:sleep].first).map { [_1.line, _1.label] }
      assert_equal [[1, "Kernel#sleep"], [1, "Object#nap"], *[[2, "Object#deep"]] * 6, [4, "block in <main>"]], frames.first(9)
      assert_includes by_reason[:io], 0
    RUBY
  end

  def test_locations_outlive_their_code
    assert_program <<~'RUBY'
      Timeline.start
      50.times do |i|
        eval("GC.start(full_mark: false)", nil, "file#{i}.rb", i + 1)
        GC.compact if i % 10 == 0
      end
      dump = take_dump
      frames = events(dump, :gc_enter).flat_map { dump.location(_1.first) || [] }.select { _1.path.start_with?("file") }
      assert_equal Array.new(50) { ["file#{_1}.rb", _1 + 1] }, frames.map { [_1.path, _1.line] }.uniq
    RUBY
  end

  # New code takes the addresses of dead code, on the same line, while the GC runs in steps.
  def test_locations_through_incremental_marking
    assert_program <<~'RUBY'
      Timeline.start
      run = ->(file) { Timeline.span(file) { eval("sleep 0.001", nil, file) } }
      5.times do |round|
        GC.start(immediate_mark: false, immediate_sweep: false)
        200.times do |i|
          GC.disable if i == 50 # ends the run, and starts no other
          run.call("file#{round}-#{i}.rb")
        end
        GC.enable
      end
      dump = take_dump
      file = nil
      pairs = events(dump).filter_map do |event|
        file = dump.span_name(event.first) if event.kind == :span_begin
        [file, dump.location(event.second).first.path] if event.kind == :suspended && event.first == :sleep && event.second > 0
      end
      assert_operator pairs.size, :>, 500
      assert_empty pairs.reject { |expected, found| expected == found }.first(3)
    RUBY
  end

  def test_gc_pauses
    assert_program <<~RUBY
      GC.disable
      Timeline.start
      GC.start
      GC.start(full_mark: false)
      count = GC.count
      assert_equal [[count - 1, true], [count, false]], events(take_dump, :gc_exit).map { [_1.first, _1.second] }.uniq
    RUBY
  end

  def test_fibers
    assert_program <<~RUBY
      def nest(depth) = depth.zero? ? GC.compact : Fiber.new { nest(depth - 1) }.resume
      Timeline.start
      in_thread { nest(40) }
      dump = take_dump
      assert_equal [*1..40], events(dump, :fiber_call).map(&:second)
      assert_equal [*1..40].reverse, events(dump, :fiber_return).map(&:second)
      assert_equal 15, events(dump, :fiber_call).first(15).map(&:first).uniq.size
    RUBY
  end

  def test_a_fiber_that_was_running_at_the_start
    assert_program <<~RUBY
      Timeline.start
      earlier = Fiber.new { Timeline.stop }.tap(&:resume)
      Fiber.new { Timeline.start; Fiber.yield }.tap(&:resume).resume
      assert_equal 1, events(take_dump).select { _1.kind.start_with?("fiber") }.map(&:first).uniq.size, earlier
    RUBY
  end

  def test_spans_are_on_the_monotonic_clock
    assert_program <<~RUBY
      assert_equal 7, Timeline.span("not recorded") { 7 }
      Timeline.start
      times = [now]
      assert_equal :value, Timeline.span("outer") { times << now; sleep 1.2; Timeline.span(:inner) { :value } }
      times << now
      assert_raises(IOError) { Timeline.span("raises") { raise IOError } }
      assert_raises(TypeError) { Timeline.span(nil) { flunk } }
      assert_raises(LocalJumpError) { Timeline.span("no block") }

      dump = take_dump
      assert_equal [%w[outer inner raises], %w[inner outer raises]], [span_names(dump), span_names(dump, :span_end)]
      assert_includes times[0]..times[1], events(dump, :span_begin)[0].time
      assert_includes (times[1] + 1200 * MS)..times[2], events(dump, :span_end)[1].time
      assert_in_delta Time.now, dump.started_at, 60
    RUBY
  end

  def test_names_stay_text
    assert_program <<~'RUBY'
      names = ["", %("</script>\n\0), "bad \xFF", "é".encode("UTF-16LE"), "é".encode("ISO-8859-1"), "x" * 1000]
      Timeline.start
      names.each { Timeline.span(_1) { nil } }
      named_thread("dead \xFF\n") { nil }.join
      blocked_thread("living \"") { sleep }
      dump = take_dump
      assert_equal ["", %("</script>\n\0), "bad \uFFFD", "é", "é", "x" * 256], span_names(dump)
      assert_equal ["dead \uFFFD\n", "living \""], dump.threads.values.filter_map(&:name)
    RUBY
  end

  def test_each_threads_state_at_the_start
    assert_program <<~RUBY
      Thread.main.name = "main"
      blocked_thread("idle") { Queue.new.pop }
      woken = blocked_thread("woken") { sleep }
      Timeline.start
      woken.wakeup.join
      named_thread("new") { nil }.join
      assert_equal({ "main" => [:running, nil], "idle" => %i[suspended queue], "woken" => %i[suspended sleep], "new" => [:absent, nil] },
                   take_dump.threads.values.to_h { [_1.name, [_1.state, _1.reason]] })
    RUBY
  end

  def test_ractors
    assert_program <<~'RUBY'
      Timeline.start
      2.times do |i|
        Ractor.new(i) do |number|
          Thread.current.name = "ractor #{number}"
          100.times { VMScope::Timeline.span("work") { GC.start(full_mark: false) } }
          Ractor.main << VMScope::Timeline.dump("ractor#{number}.dump")
          sleep
        end
      end
      2.times { load_dump(Ractor.receive) }
      dump = take_dump
      assert_equal [1, 2, 3], dump.threads.values.map(&:ractor).sort
      assert_equal ["work"] * 200, span_names(dump)
      refute_empty events(dump, :gc_stop)
    RUBY
  end
end
