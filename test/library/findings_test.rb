# frozen_string_literal: true

require_relative "report_case"

# Which findings a report has, and in which order.
class FindingsTest < ReportCase
  MAIN = ["/srv/import.rb", 1, "<main>"].freeze

  def test_a_hog_comes_before_a_victim_that_loses_more
    report = report_of(1 => :running, 2 => :ready) do |b, at|
      at[0, :span_begin, 1, cart = b.span("cart"), 0]
      at[0, :suspended, 1, :preempted, b.location(app(1))]
      at[0, :ready, 1, nil, true]
      at[0, :resumed, 2]
      6.times do |index|
        at[index * 100, :span_begin, 2, sales = b.span("sales"), 0]
        at[(index + 1) * 100, :span_end, 2, sales]
      end
      b.samples(0, 600 * MS, 2, b.location(SALES))
      at[600, :suspended, 2, :io, 0]
      at[600, :resumed, 1]
      at[601, :span_end, 1, cart]
    end

    assert_equal [["sales", "cpu", 7], ["cart", "cpu", 7]], verdicts(report)
    refute_includes report.to_s, "shop.rb"
  end

  def test_a_hog_is_found_behind_any_number_of_slower_victims
    victims = (2..31).to_h { [_1, :ready] }
    report = report_of({ 1 => :running, **victims }) do |b, at|
      3.times do |index|
        at[index * 100, :span_begin, 1, sales = b.span("sales"), 0]
        at[(index + 1) * 100, :span_end, 1, sales]
      end
      b.samples(0, 300 * MS, 1, b.location(SALES))
      [1, *victims.keys].each_cons(2) do |before, thread|
        at[300, :suspended, before, :io, 0]
        at[300, :resumed, thread]
        at[300, :span_begin, thread, span = b.span("GET /users/#{thread}"), 300 * MS]
        at[300, :span_end, thread, span]
      end
    end

    assert_equal [["sales", "cpu", 7], 3], [verdicts(report)[0], report.findings.size]
  end

  def test_a_quick_span_gets_no_finding_beside_a_slow_one
    report = story do |s|
      300.times { s.span("page") { s.run(5, app(1)) } }
      8.times { s.span("slow") { s.wait(60, :io, app(2)) } }
    end

    assert_equal [["slow", "io", 2]], verdicts(report)
  end

  def test_a_cold_start_does_not_hide_what_is_always_slow
    report = story do |s|
      s.span("a") { s.wait(300, :io, app(1)) }
      30.times { s.span("a") { s.run(100, app(2)) } }
    end

    assert_equal [["a", "cpu", 2], ["a", "io", 1]], verdicts(report)
    assert_match(/\A"a": all 31 took 106 ms on average, 91% of it running/, report.findings[0])
  end

  def test_one_long_pause_does_not_hide_the_line_that_its_span_has_in_common_with_the_rest
    report = story do |s|
      s.span("a") { [s.collect(130, app(2)), s.run(120, app(1))] }
      7.times { s.span("a") { s.run(60, app(1)) } }
    end

    assert_equal [["a", "cpu", 1], ["a", "gc", nil]], verdicts(report)
    assert_match(/\A"a": all 8 took/, report.findings[0])
  end

  def test_a_line_comes_before_time_off_the_cpu_that_is_not_much_longer
    firsts = [55, 65].map { |off_cpu| story { |s| 10.times { s.span("a") { s.run(100, app(1), off_cpu:) } } } }

    assert_equal([["a", "cpu", 1], ["a", "off_cpu", nil]], firsts.map { verdicts(_1)[0] })
  end

  def test_gc_that_a_busy_machine_stretched_does_not_come_first
    report = story { |s| 10.times { s.span("a") { [s.run(50, app(1), off_cpu: 40), s.collect(50, app(1))] } } }

    assert_equal ["a", "off_cpu", nil], verdicts(report)[0]
    assert_empty verdicts(report).filter_map(&:last)
    assert_match(/40% of it off the CPU.* kept from the CPU too, for an estimated 40% more/, report.findings[0])
  end

  def test_a_moment_off_the_cpu_says_nothing_about_long_pauses
    report = story { |s| 10.times { s.span("a") { [s.run(2, off_cpu: 2), s.collect(150, app(1))] } } }

    assert_equal [["a", "gc", 1]], verdicts(report)
  end

  def test_a_victim_of_two_gc_runs_has_the_line_that_all_of_the_holders_runs_show
    report = report_of(1 => :running, 2 => :suspended) do |b, at|
      10.times do |run|
        at[run * 50, :ready, 2, nil, true] if run == 8
        at[run * 50, :span_begin, 1, photo = b.span("photo"), 0]
        at[run * 50, :gc_enter, 1, b.location(app(1))]
        at[(run + 1) * 50, :gc_exit, 1, run + 1, false]
        at[(run + 1) * 50, :span_end, 1, photo]
      end
      at[500, :suspended, 1, :io, 0]
      at[500, :resumed, 2]
      at[500, :span_begin, 2, cart = b.span("cart"), 100 * MS]
      at[500, :span_end, 2, cart]
    end

    assert_equal [["photo", "gc", 1], ["cart", "gc", 1]], verdicts(report)
  end

  def test_a_wait_for_a_mutex_whose_holder_is_queued_for_the_gvl_names_no_line
    report = report_of(1 => :running, 2 => :ready, 3 => :ready) do |b, at|
      at[0, :span_begin, 1, page = b.span("page"), 0]
      at[0, :suspended, 1, :mutex, b.location(app(1))]
      at[0, :resumed, 3]
      at[100, :suspended, 3, :io, 0]
      at[100, :resumed, 2]
      at[101, :suspended, 2, :io, 0]
      at[101, :ready, 1, 2, false]
      at[101, :resumed, 1]
      at[101, :span_end, 1, page]
    end

    assert_equal ["page", "mutex", nil], verdicts(report)[0]
    assert_includes report.findings[0], "Meanwhile the thread that ended the wait was waiting for the GVL (99%)."
  end

  def test_a_wait_for_a_mutex_that_a_hog_hands_on_names_no_line
    report = report_of(1 => :running, 2 => :ready) do |b, at|
      at[0, :span_begin, 1, page = b.span("page"), 0]
      at[0, :suspended, 1, :mutex, b.location(app(1))]
      at[0, :resumed, 2]
      at[100, :suspended, 2, :io, 0]
      at[100, :ready, 1, 2, false]
      at[100, :resumed, 1]
      at[100, :span_end, 1, page]
    end

    assert_equal [["page", "mutex", nil]], verdicts(report)
  end

  def test_a_request_that_is_blocked_for_good
    report = story(end_ns: 3000 * MS) do |s|
      s.span("a") { s.run(10, app(1)) }
      s.span("a")
      s.wait(nil, :queue, c("Thread::Queue#pop"), app(2))
    end

    assert_equal ['"a": the slowest of 2 took 2.99 s, 100% of it waiting for a Queue. The wait was at ' \
                  "app/shop.rb:2 in Shop#m2, inside Thread::Queue#pop (100%, 1 wait). " \
                  "It was still waiting when the dump was taken."],
                 report.findings
    assert_includes report.to_s,
                    "still waiting for a Queue at app/shop.rb:2 in Shop#m2, inside Thread::Queue#pop after 2.99 s"
  end

  def test_a_line_that_many_names_share_has_a_finding_of_its_own
    report = story do |s|
      40.times { |id| s.span("GET /items/#{id}") { s.run(id == 3 ? 50 : 40, app(1)) } }
      3.times { s.span("other") { s.wait(250, :sleep, app(2)) } }
    end

    assert_equal [[nil, "cpu", 1], ["other", "sleep", 2]], verdicts(report)
    assert_equal "In 43 spans of 41 names, threads spent 1.61 s running Ruby code. It was running at " \
                 "app/shop.rb:1 in Shop#m1 (100%, 322 samples). That line was seen under 40 names, such as " \
                 '"GET /items/3".', report.findings[0]
  end

  def test_a_wait_that_many_names_share_has_a_finding_of_its_own
    report = story do |s|
      40.times { |id| s.span("GET /items/#{id}") { s.wait(20, :io, app(1)) } }
      s.span("other") { s.run(250, app(2)) }
    end

    assert_equal [[nil, "io", 1], ["other", "cpu", 2]], verdicts(report)
  end

  def test_no_line_is_shared_if_it_is_outside_spans_or_small_or_already_named
    items = { boot: ->(s, _) { s.run(5, app(1)) }, spread: ->(s, id) { s.run(40, app(10 + (id % 4))) },
              named: ->(s, _) { s.run(40, app(2)) } }
    items.each do |kind, item|
      report = story do |s|
        s.run(5000, app(1))
        40.times { |id| s.span("GET /items/#{id}") { item.call(s, id) } }
        3.times { s.span("other") { s.run(250, app(2)) } }
      end

      assert_equal [["other", "cpu", 2]], verdicts(report), kind
    end
  end

  def test_time_off_the_cpu_is_told_once_and_leaves_room_for_lines
    report = story do |s|
      (1..4).each { |route| 6.times { s.span("r#{route}") { s.run(210 - (10 * route), app(route), off_cpu: 130) } } }
    end

    assert_equal [["r1", "off_cpu", nil], *(1..4).map { ["r#{_1}", "cpu", _1] }], verdicts(report)
  end

  def test_time_off_the_cpu_does_not_hide_the_line_of_a_route_that_is_small_beside_the_first
    report = story do |s|
      s.span("hung") { s.wait(16_000, :io, app(1)) }
      [2, 3].each { |route| s.span("r#{route}") { s.run(4000 - (100 * route), app(route), off_cpu: 2400) } }
    end

    assert_equal [["hung", "io", 1], ["r2", "off_cpu", nil], ["r2", "cpu", 2], ["r3", "cpu", 3]], verdicts(report)
  end

  def test_a_request_that_is_still_running
    report = story(end_ns: 2000 * MS) { |s| [s.span("a"), s.run(2000, app(1))] }

    assert_match(/samples\)\. It was still running when the dump was taken\.\z/, report.findings[0])
  end

  def test_a_request_that_ran_and_is_now_blocked_is_not_said_to_have_ended_or_to_run
    report = story(end_ns: 2001 * MS) { |s| [s.span("a"), s.run(2000, app(1)), s.wait(nil, :io, app(2))] }

    assert_match(/samples\)\. It was still open when the dump was taken\.\z/, report.findings[0])
  end

  def test_the_line_at_which_a_waker_waited_is_named_and_its_turn_for_the_mutex_is_not
    report = report_of(1 => :running, 2 => :ready) do |b, at|
      at[0, :span_begin, 1, page = b.span("page"), 0]
      at[0, :suspended, 1, :mutex, b.location(app(1))]
      at[0, :resumed, 2]
      [[0, 40, :mutex, 3], [40, 90, :sleep, 2], [90, 100, :io, 4]].each do |from, to, reason, line|
        at[from, :suspended, 2, reason, b.location(app(line))]
        at[to, :ready, 2, nil, false]
        at[to, :resumed, 2]
      end
      at[100, :suspended, 2, :io, 0]
      at[100, :ready, 1, 2, false]
      at[100, :resumed, 1]
      at[100, :span_end, 1, page]
    end

    assert_equal "the thread that ended the wait was sleeping (50%) at app/shop.rb:2 in Shop#m2 (50%, 1 wait) or " \
                 "waiting its own turn, perhaps for the same Mutex (40%) or waiting for I/O (10%).",
                 report.findings[0].split("Meanwhile ").last
  end

  def test_gc_outside_spans_is_told_unless_it_came_before_the_first_span
    found = %i[itself reverse].map do |order|
      report = story do |s|
        [-> { 10.times { s.collect(50, app(1)) } }, -> { s.span("a") { s.run(100, app(2)) } }].send(order).each(&:call)
      end
      verdicts(report).drop(1)
    end

    assert_equal [[], [[nil, "gc", 1]]], found
  end

  def test_a_wait_for_the_gvl_outside_spans_is_told_unless_it_came_before_the_first_span
    found = [500, 0].map do |start|
      report = report_of(1 => :running, 2 => :suspended) do |b, at|
        span = b.span("a")
        at[0, :ready, 2, nil, true] if start.positive?
        at[start, :span_begin, 1, span, 0]
        at[start + 100, :span_end, 1, span]
        at[100, :ready, 2, nil, true] if start.zero?
        at[600, :suspended, 1, :io, 0]
        at[600, :resumed, 2]
      end
      report.to_h[:findings].drop(1).map { _1[:state] }
    end

    assert_equal [[], ["gvl_wait"]], found
  end

  def test_a_span_whose_start_was_dropped_has_its_true_length_and_line
    report = story(events_from: 2900 * MS) do |s|
      s.span("earlier") { [s.wait(299, :sleep, app(1)), s.run(1)] }
      s.span("export") { 30.times { [s.run(100, app(2)), s.wait(0, :pass)] } }
    end

    assert_equal([["export", 3000, false], ["earlier", 300, false]],
                 report.to_h[:slowest_spans].map { [_1[:name], (_1[:to_ns] - _1[:from_ns]) / MS, _1[:partial]] })
    assert_equal [["export", "cpu", 2], ["earlier", "sleep", 1]], verdicts(report)
    assert_match(/2.\d+ s of summarised history and then/, report.to_s)
  end

  def test_a_program_with_no_span_is_told_where_it_ran_and_where_its_main_thread_waited
    report = story(end_ns: 1000 * MS) do |s|
      s.builder.thread(2, state: :running)
      s.builder.event(0, :suspended, 2, :queue, s.builder.location(app(9, "block in Pool#start")))
      s.run(400, app(1), MAIN)
      s.wait(600, :io, app(2), MAIN)
    end

    assert_equal ["In 1.00 s, the main thread spent 600 ms waiting for I/O. " \
                  "The wait was at app/shop.rb:2 in Shop#m2 (100%, 1 wait).",
                  "In 1.00 s, threads spent 400 ms running Ruby code. Of that time, 100% was in thread 1. " \
                  "It was running at app/shop.rb:1 in Shop#m1 (100%, 80 samples)."], report.findings
    assert_match(%r{^Hottest lines\n.*400 ms on the CPU, with 80 samples\.\n.*\n +400 ms +100% +80 +app/shop.rb:1 },
                 report.to_s)
  end

  def test_a_thread_that_hangs_in_a_request_is_told_though_there_is_no_span
    { "Puma::Request#handle_request" => [[nil, "io", 2]], "Puma::ThreadPool#spawn_thread" => [] }.each do |label, told|
      report = report_of(1 => :running, 2 => :running) do |b, at|
        at[0, :suspended, 2, :io, b.location(app(2), ["/gems/puma-7.0.0/lib/puma/request.rb", 9, label])]
        at[0, :suspended, 1, :join, b.location(["/gems/puma-7.0.0/bin/puma", 1, "<main>"])]
        at[1000, :ready, 2, nil, false]
        at[1000, :resumed, 2]
      end

      assert_equal told, verdicts(report)
    end
  end

  def test_an_idle_server_has_no_findings
    report = story(end_ns: 1000 * MS) do |s|
      s.wait(nil, :io, gem_frame("puma", "Puma::CLI#run"), c("Kernel#require"), app(4, "<main>", "bin/rails"))
    end

    assert_empty report.findings
  end

  def test_a_main_thread_that_waits_for_others_is_not_blamed
    { join: [[nil, "io", 2], [nil, "cpu", 1]], sleep: [[nil, "cpu", 1]] }.each do |reason, expected|
      running = reason == :join ? 400 : 900
      report = report_of(1 => :running, 2 => :ready) do |b, at|
        at[0, :suspended, 1, reason, b.location(MAIN)]
        at[0, :resumed, 2]
        b.samples(0, running * MS, 2, b.location(app(1)))
        at[running, :suspended, 2, :io, b.location(app(2))]
        at[1000, :ready, 2, nil, false]
        at[1000, :resumed, 2]
        at[1000, :suspended, 2, :exit, 0]
        at[1000, :ready, 1, (2 if reason == :join), false]
      end

      assert_equal expected, verdicts(report)
    end
  end
end
