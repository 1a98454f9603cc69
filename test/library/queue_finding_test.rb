# frozen_string_literal: true

require_relative "report_case"

class QueueFindingTest < Minitest::Test
  MS = 1_000_000

  # Each of two threads serves ten requests, one in each 100 ms. It runs for a part of each, and then waits.
  def findings(queued:, length: 100, running: 5, off_cpu: 0, reason: :sleep)
    @reason = reason
    dump = DumpBuilder.load(start_ns: 1050 * MS) do |b|
      [1, 2].each { b.thread(_1, state: :suspended, reason: :sleep) }
      steps = [1, 2].product([*0...10]).flat_map { |thread, turn| request(b, thread, turn, length, running) }
      steps.sort_by.with_index { |(time), index| [time, index] }.each { add(b, _1, queued, off_cpu) }
    end
    VMScope::Report.new(dump).to_h[:findings]
  end

  def test_more_threads_where_the_gvl_was_idle
    finding = findings(queued: 300).first
    assert_equal ["queued", 20, 20, 6000 * MS, "threads"],
                 [*finding.values_at(:cause, :count, :out_of, :ns), finding.dig(:queue, :advice)]
    assert_match(/\A20 of 20 requests were queued before the application, for 300 ms on average .*\. Both threads/,
                 finding[:text])
    assert_match(/held for \d+% of that time, so more threads would help, if what/, finding[:text])
  end

  def test_more_processes_where_it_was_not
    assert_equal "processes", findings(queued: 300, running: 49).first.dig(:queue, :advice)
  end

  def test_more_of_a_cpu_where_the_system_ran_something_else
    assert_equal "cpu", findings(queued: 300, running: 49, off_cpu: 30).first.dig(:queue, :advice)
  end

  def test_no_advice_where_neither_is_clear
    assert_nil findings(queued: 300, running: 35).first.fetch(:queue).fetch(:advice)
  end

  def test_no_more_threads_to_wait_for_one_pool
    assert_nil findings(queued: 300, reason: :condvar).first.fetch(:queue).fetch(:advice)
  end

  def test_with_threads_to_spare_it_comes_last_and_advises_none
    all = findings(queued: 300, length: 30)
    assert_operator all.size, :>, 1
    assert_equal [false, nil], all.last.fetch(:queue).values_at(:all_busy, :advice)
  end

  def test_a_short_queue_is_not_told
    assert_equal [nil], findings(queued: 15).map { _1[:queue] }.uniq
  end

  private

  def request(builder, thread, turn, length, running)
    from = (1000 + (100 * turn) + (50 * thread)) * MS
    to = from + (length * MS) - 10
    span = builder.span("GET /")
    [[from, :ready], [from, :resumed], [from, :span_begin, span, 0], [from + (running * MS), :off_cpu],
     [from + (running * MS), :suspended, @reason], [to, :ready], [to, :resumed], [to, :note, span],
     [to, :span_end, span], [to + 5, :suspended, :sleep]].map { |time, kind, *details| [time, kind, thread, *details] }
  end

  def add(builder, (time, kind, thread, *details), queued, off_cpu)
    case kind
    when :note
      builder.entry(time, :events, :span_note, thread, span: details[0], name: "GET /", queued: (queued * MS) + 1)
    when :off_cpu then builder.off_cpu(time, thread, off_cpu * MS)
    else builder.event(time, kind, thread, *details)
    end
  end
end
