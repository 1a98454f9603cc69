# frozen_string_literal: true

require_relative "report_case"

# A span's call tree.
class CallTreeTest < ReportCase
  def test_libraries_are_folded_and_small_nodes_are_left_out
    server = [gem_frame("rack", "Rack::Head#call"), gem_frame("puma", "Puma::Server#run")]
    report = story(tree: true) do |s|
      s.span("a") do
        s.run(200, c("Array#sort"), app(2), app(1), *server)
        s.run(5, app(4), app(1), *server)
        s.wait(95, :io, c("IO#wait"), gem_frame("ar", "Adapter#run"), gem_frame("ar", "Base.find"), app(3), app(1),
               *server)
      end
    end

    assert_equal <<~TEXT, report.to_s[/Its call tree:\n(.*?\n)\n/m, 1].gsub(/^ {7}/, "")
       300 ms 100%  puma's Puma::Server#run and up to 1 frame more (1 wait, 41 samples)
       300 ms 100%   app/shop.rb:1 in Shop#m1 (1 wait, 41 samples)
       200 ms  67%    app/shop.rb:2 in Shop#m2 (40 samples)
       200 ms  67%     Array#sort (40 samples)
      95.0 ms  32%    app/shop.rb:3 in Shop#m3 (1 wait)
      95.0 ms  32%     ar's Base.find and up to 2 frames more (1 wait)
    TEXT
    assert_equal([95, 95, 0, 0, 95, 95], span_named(report, "a")[:call_tree].map { _1[:blocked_ns] / MS })
  end

  def test_recursion_is_folded_and_a_cut_stack_says_so
    report = story(tree: true) { |s| s.span("a") { s.run(50, app(3), *[app(2)] * 511, 700, *[app(2)] * 511, app(1)) } }

    assert_equal [[0, "application", 1], [1, "application", 2], [2, "gap", 700], [3, "application", 2],
                  [4, "application", 3]],
                 (span_named(report, "a")[:call_tree].map { _1.values_at(:depth, :kind, :line) })
    assert_includes report.to_s, "700 frames left out of a deep stack"
  end

  def test_a_deep_tree_is_still_json
    report = story(tree: true) { |s| s.span("a") { s.run(50, *Array.new(1000) { app(_1 + 1) }) } }

    assert_equal 1000, JSON.parse(JSON.generate(report.to_h)).dig("slowest_spans", 0, "call_tree").size
  end

  def test_there_is_none_unless_it_is_asked_for
    assert_nil span_named(story { |s| s.span("a") { s.run(50, app(1)) } }, "a").fetch(:call_tree)
  end
end
