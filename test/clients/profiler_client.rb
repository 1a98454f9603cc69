# frozen_string_literal: true

require_relative "helper"
require_relative "profiled_shop"
require_relative "speedscope"

# The call profiler's formats in their real readers: callgrind_annotate and speedscope.
class ProfilerClient < ClientTest
  include ProfiledShop

  def test_callgrind_annotate_has_each_methods_times
    { "no" => :exclusive_ns, "yes" => :inclusive_ns }.each do |inclusive, figure|
      rows = annotate("--inclusive=#{inclusive}", "--auto=no")

      assert_equal @result.threads.sum(&:total_ns), rows.fetch("PROGRAM TOTALS").first
      @result.entries.each do |entry|
        assert_equal entry.public_send(figure), rows.fetch(callgrind_name(entry), [0]).first, entry.name
      end
    end
  end

  def test_callgrind_annotate_has_gc_threads_calls_and_source
    rows = annotate("--inclusive=yes", "--auto=no")
    listing = output_of("callgrind_annotate", "--threshold=100", "--context=100", save(:callgrind))

    assert_operator entry("GC.start").gc_ns, :>, 0
    assert_equal @result.threads.first.gc_ns, rows.fetch("???:(top level)").last
    assert_equal entry("GC.start").gc_ns, rows.fetch(callgrind_name(entry("Shop.#{ODD_NAME}"))).last
    assert_equal @result.threads.last.total_ns, rows.fetch("???:(top level) [2: worker]").first
    assert_match(/def self\.nap = sleep\(0\.2\)\r?\n.*=> \?\?\?:Kernel#sleep \(1x\)/, listing)
    assert_match(/Shop\.fib \(176x\)/, listing)
  end

  def test_speedscope_has_each_threads_times
    Speedscope.open(Browser.shared, save(:speedscope)) => { shared: { frames: }, profiles: }

    assert_equal(%w[main worker], profiles.map { |profile| profile[:name] })
    @result.threads.zip(profiles) do |thread, profile|
      expected = Hash.new(0).merge("(GVL wait)" => thread.gvl_wait_ns, "(GC)" => thread.gc_ns)
      thread.entries.each { |entry| expected[entry.name] += entry.exclusive_ns - entry.gvl_wait_ns - entry.gc_ns }

      assert_equal "nanoseconds", profile[:unit]
      assert_equal expected.reject { |_, time| time.zero? }, self_times(profile[:events], frames)
    end
  end

  def test_a_tree_as_deep_as_the_stack
    profile_deep_recursion

    assert_equal @result.total_ns, annotate("--inclusive=yes", "--auto=no").fetch("???:(top level)").first
    Speedscope.open(Browser.shared, save(:speedscope)) => { shared: { frames: }, profiles: [{ events: }] }
    assert_equal @result.total_ns, self_times(events, frames).values.sum
    assert_operator self_times(events, frames).fetch("(deeper calls)"), :>=, entry("Kernel#sleep").inclusive_ns
  end

  private

  def entry(name) = @result.entries.find { |entry| entry.name == name }
  def callgrind_name(entry) = "#{entry.path || "???"}:#{entry.name.gsub("\n") { '\n' }}"

  # Each function's wall time, GVL wait and GC.
  def annotate(*)
    output = output_of("callgrind_annotate", "--threshold=100", "--show-percs=no", *, save(:callgrind))
    output.force_encoding("UTF-8").scan(/^ *([\d,]+) +([\d,]+) +([\d,]+) +(\S.*)$/).to_h do |*costs, name|
      [name, costs.map { |cost| Integer(cost.delete(",")) }]
    end
  end

  def self_times(events, frames)
    stack = []
    times = Hash.new(0)
    events.each_cons(2) do |event, following|
      event[:type] == "O" ? stack.push(frames.dig(event[:frame], :name)) : stack.pop
      times[stack.last] += following[:at] - event[:at] if following[:at] > event[:at]
    end
    times
  end
end
