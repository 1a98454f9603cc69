# frozen_string_literal: true

require_relative "helper"
require_relative "browser"
require_relative "profiled_shop"

# The call profiler's HTML page in headless Chromium.
class ProfilerPageClient < ClientTest
  include ProfiledShop

  def test_the_page_lists_methods_callers_and_source
    with_page do |browser|
      assert_equal "Kernel#sleep", browser.texts("#entries tbody button").first
      browser.click("#entries tbody button", "Shop.fib")

      assert_equal ["Shop.fib", "#{@script}:2"], browser.texts("#method, #place")
      assert_equal %w[Shop.run 1 Shop.fib 176], browser.texts("#callers td").values_at(0, 1, 3, 4)
      assert_equal SOURCE.delete_prefix("\uFEFF").lines(chomp: true), browser.texts("#source td.code")
      assert_equal %w[177 2], browser.texts("#source [aria-current] td").values_at(0, 4)
      assert_equal "1", browser.texts("#source tr:nth-child(14) td").fetch(2)
    end
  end

  def test_the_page_sorts_filters_and_changes_thread
    with_page do |browser|
      browser.click("#entries th button", "Calls")
      assert_equal "177", browser.texts("#entries td").fetch(1)

      browser.click("#filter")
      browser.press(*"img".chars)
      assert_equal ["Shop.#{ODD_NAME}"], browser.texts("#entries tbody button")

      browser.evaluate("filter.value = ''; filter.dispatchEvent(new Event('input')); thread.focus()")
      browser.evaluate("thread.selectedIndex = 1; thread.dispatchEvent(new Event('change'))")
      assert_includes browser.texts("#entries td").each_slice(6).map { _1.first(2) }, %w[Shop.fib 15]
    end
  end

  # The longest call is at the left of each level, and the levels are 19 pixels high, under an axis of 24.
  def test_the_flame_graph_answers_the_mouse
    with_page do |browser|
      chart = browser.box("#chart")
      points = (0..3).map { |depth| [chart[:x] + 30, chart[:y] + 35 + (19 * depth)] }
      tips = points.map { |point| browser.hover(point).then { browser.texts("#tip div").first } }

      assert_equal ["(top level)", "Shop.run", "Shop.nap", "Kernel#sleep"], tips
      whole = browser.texts("#range")
      browser.click_at(points[2])
      assert_equal ["Shop.nap"], browser.texts("#method")
      refute_equal whole, browser.texts("#range")
    end
  end

  def test_the_page_says_when_a_source_is_gone
    File.delete(@script)
    with_page do |browser|
      browser.click("#entries tbody button", "Shop.fib")

      assert_equal ["The source is not shown: there is no such file."], browser.texts("#missing")
      assert_equal "177", browser.texts("#source [aria-current] td").first
    end
  end

  def test_a_tree_as_deep_as_the_stack
    profile_deep_recursion
    with_page { |browser| assert_includes browser.texts("#entries td"), "5,001" }
  end

  private

  def with_page
    browser = Browser.shared
    url = "file://#{save(:html)}"
    browser.visit(url)
    browser.wait_for("document.body.ariaBusy === 'false'")
    yield browser

    assert_empty browser.errors
    assert_equal([url], browser.requests.grep_v(/\Adata:/))
  end
end
