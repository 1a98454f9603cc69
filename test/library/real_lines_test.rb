# frozen_string_literal: true

require "json"
require_relative "command_case"

# Real programs whose slow line is known, recorded with and without YJIT. Their work is measured by the thread's CPU
# clock, so a busy machine adds only time off the CPU.
class RealLinesTest < CommandCase
  PRELUDE = <<~RUBY
    require "vmscope"
    def now = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
    def span(...) = VMScope::Timeline.span(...)
  RUBY

  def test_work_before_a_wait
    each_report(<<~RUBY) { |report, line| assert_blames line, nil, report }
      def price(till) = (100_000.times { _1 * 3 } while now < till) # slow
      def save = sleep(0.002)
      5.times { span("a") { price(now + 0.04); save } }
    RUBY
  end

  def test_a_long_c_call_before_a_loop
    each_report(<<~RUBY) { |report, line| assert_blames line, "Array#sort", report }
      def sort(rows) = rows.sort # slow
      def format_rows(till) = (nil while now < till)
      rows = Array.new(400_000) { rand }
      Thread.new { loop { span("waiter") { sleep 0.001 } } }
      6.times { span("a") { from = now; sort(rows); format_rows(now + ((now - from) / 5)) } }
    RUBY
  end

  def test_a_line_that_calls_a_library
    each_report(<<~'RUBY') { |report, line| assert_blames line, "RDoc::Markdown.parse", report }
      require "rdoc"
      TEXT = "* an *item* with `code` and [a link](x)\n\n  more **text**\n\n" * 5
      RDoc::Markdown.parse(TEXT)
      def render(till) = (RDoc::Markdown.parse(TEXT) while now < till) # slow
      def add_up(till) = (i = 0; i += 1 while i & 0xfff != 0 || now < till)
      3.times { span("a") { render(now + 0.2); add_up(now + 0.04) } }
    RUBY
  end

  def test_a_span_outlives_a_flood_of_fiber_switches
    each_report(<<~RUBY, "--max-bytes", "1M") do |report, line|
      span("earlier") { sleep 0.3 }
      rows = (1..).each
      till = now + 0.6
      span("a") { 1000.times { rows.next } while now < till } # slow
    RUBY
      lengths = report[:slowest_spans].to_h { [_1[:name], (_1[:to_ns] - _1[:from_ns]) / 1e9] }

      assert_predicate report[:window][:dropped_events], :positive?
      assert_operator lengths.fetch("a"), :>=, 0.59
      assert_operator lengths.fetch("earlier"), :>=, 0.3
      assert_blames line, "Enumerator#next", report
    end
  end

  def test_a_request_that_is_blocked_for_good
    each_report(<<~RUBY, dump: "blocked.dump") do |report, line|
      def fetch(queue) = queue.pop # slow
      thread = Thread.new { span("a") { fetch(Queue.new) } }
      Thread.pass until thread.stop?
      sleep 0.2
      VMScope::Timeline.dump("blocked.dump")
    RUBY
      finding = report[:findings].first

      assert_equal ["queue", line, 1], [finding[:cause], finding.dig(:location, :line), finding[:still_waiting]]
    end
  end

  private

  def each_report(source, *options, dump: "a.dump")
    program = PRELUDE + source
    File.write(path("app.rb"), program)
    [[], *([["--yjit"]] if defined?(RubyVM::YJIT))].each do |flags|
      output_of("record", "-o", "a.dump", *options, "--", RbConfig.ruby, *flags, "app.rb")
      yield JSON.parse(output_of("report", "--json", dump), symbolize_names: true),
            program.lines.index { _1.end_with?("# slow\n") } + 1
    end
  end

  def assert_blames(line, inside, report)
    findings = report[:findings].reject { _1[:span] == "earlier" }
    message = findings.map { _1[:text] }.join("\n")
    location = findings.filter_map { _1[:location] }.first

    assert_equal ["app.rb", line], location&.values_at(:short_path, :line), message
    assert_equal inside, location.dig(:inside, :label), message if inside
    named = findings.flat_map { _1[:lines] }.select { _1[:named] }

    assert_equal [line], named.map { _1[:location][:line] }.uniq, message
  end
end
