# frozen_string_literal: true

require "test_helper"
require_relative "sandbox"
require_relative "toy_fixes"

# make upstream.
class UpstreamTest < ToolingTest
  TOOL = "patches/tool/upstream"
  REQUESTS = "patches/3.4.5/pull-requests"

  def setup
    export_two_patches
    box.commit("Change the GC again\n\nIt was not enough.", "gc.c" => "collect all\n")
    assert_make "export"
    define "vm", "Patch: change-the-vm.patch"
    define "gc", "Patch: change-the-gc.patch"
    define "again", "Patch: change-the-gc-again.patch", "Needs: gc, for its line"
  end

  def test_each_mailbox_applies_to_the_tarball_on_the_ones_it_names
    assert_includes assert_runs(TOOL), "3 pull requests for the 3 patches"
    assert_equal "vm: vm.mbox\ngc: gc.mbox\nagain: again.needs.mbox again.mbox\n",
                 box.read("build/upstream/order.txt")
    assert_includes box.read("build/upstream/index.md"), "| again | gc | send, soon |\n"
    assert_equal <<~TEXT, box.read("build/upstream/again.md")
      # About again

      Why again.

      ## Change the GC again

      It was not enough.

      ## Builds on

      * "About gc", for its line
    TEXT

    toy = box.outside("toy")
    [%w[init --quiet], %w[add .], %w[commit --quiet --message=Toy]].each { box.git(*_1, dir: toy) }
    box.git("am", *%w[again.needs again].map { box.path("build/upstream/#{_1}.mbox") }, dir: toy)
    assert_equal "collect all\n", box.read("#{toy}/gc.c")
    assert_includes box.read("#{toy}/vm.c"), "line 10\n"
  end

  def test_changes_that_only_lie_side_by_side_need_nothing
    box.commit("Go on", "vm.c" => box.read(box.src("vm.c")).sub("line 11\n", "between\nline eleven\n"))
    assert_make "export"
    define "next", "Patch: go-on.patch"
    assert_match(/next +applies on its own/, assert_runs(TOOL))
    assert_includes applied("next", "vm.c"), "line 9\nline 10\nbetween\nline eleven\nline 12\n"
  end

  def test_a_change_to_the_lines_of_one_that_it_adjusts_is_left_out
    box.commit("Go on", "gc.c" => "collect all, and say why\n", "why.c" => "why\n")
    assert_make "export"
    define "next", "Patch: go-on.patch", "Adjusts: again, which then says why"
    assert_runs TOOL
    assert_equal %w[why.c], box.read("build/upstream/next.mbox").scan(%r{^\+\+\+ b/(.*)}).flatten
    assert_includes box.read("build/upstream/next.md"), '* "About again", which then says why'
  end

  def test_new_lines_that_only_lie_beside_those_of_one_that_it_adjusts_stay
    box.commit("Add above", "vm.c" => box.read(box.src("vm.c")).sub("line 3\n", "line 3\nabove\nabove too\n"))
    box.commit("Add below", "vm.c" => box.read(box.src("vm.c")).sub("line 4\n", "below\nline 4\n"))
    box.commit("Go on", "vm.c" => box.read(box.src("vm.c")).sub("above too\n", "inside\nabove too\nbetween\n"))
    assert_make "export"
    %w[above below].each { define _1, "Patch: add-#{_1}.patch" }
    define "next", "Patch: go-on.patch", "Adjusts: above, inside", "Adjusts: below, elsewhere"
    assert_runs TOOL
    assert_includes applied("next", "vm.c"), "line 3\nbetween\nline 4\n"
  end

  def test_news_go_below_their_heading_in_the_mailbox_alone
    define "gc", "Patch: change-the-gc.patch", "News: Core, The GC collects more, & \\n better."
    assert_runs TOOL
    assert_equal "## Core\n\n* Old\n\n* The GC collects more, & \\n better.\n\n## Other\n", applied("gc", "NEWS.md")
    refute_includes box.read("build/upstream/again.needs.mbox"), "NEWS"
  end

  def test_each_mailbox_is_built_and_tested_with_only_what_it_needs
    box.commit("Test the GC", "test/test_gc.rb" => "def test_all\nend\n")
    assert_make "export"
    box.env["TOY_TEST_ALL"] = "grep -q 'collect all' ../src/gc.c && ! grep -q 'line ten' ../src/vm.c && " \
                              "echo 1 tests, 1 assertions, 0 failures, 0 errors, 0 skips"
    define "tests", "Patch: test-the-gc.patch"
    refute_make %w[check-mailboxes FROM=tests], "the tests of tests fail"
    define "tests", "Patch: test-the-gc.patch", "Needs: again, which it tests"
    assert_includes assert_make("check-mailboxes", "FROM=tests"), "1 passed, 0 failed"
    assert_includes assert_make("check-mailboxes", "FROM=4"), "passed before"
  end

  def test_a_named_test_is_left_out_if_the_mailbox_lacks_its_file
    box.commit("Test the GC", "test/test_gc.rb" => "def test_all\nend\n")
    box.commit("Speed up", "fast.c" => "faster\n")
    assert_make "export"
    %w[test-the-gc speed-up].each { define _1, "Patch: #{_1}.patch" }
    box.edit("patches/3.4.5/series") { _1.sub("speed-up.patch", "\\0 # tests test/test_gc.rb") }
    refute_make %w[check-mailboxes FROM=speed], "speed-up touches no test file"
    box.edit("patches/3.4.5/series") { _1.sub("test/test_gc.rb", "\\0 test/far/test_far.rb") }
    assert_includes assert_make("check-mailboxes", "FROM=speed"), "running test/far/test_far.rb\n"
  end

  def test_merged_pull_requests_give_one_mailbox_in_the_order_of_the_series
    assert_runs TOOL
    File.delete(box.path("#{REQUESTS}/again.md"))
    define "gc", "Patch: change-the-gc-again.patch", "Patch: change-the-gc.patch"
    assert_runs TOOL
    assert_equal %w[gc.mbox gc.md index.md order.txt vm.mbox vm.md], Dir.children(box.path("build/upstream")).sort
    assert_equal ["Change the GC", "Change the GC again"],
                 box.read("build/upstream/gc.mbox").scan(/^Subject: (.*)/).flatten
  end

  def test_it_fails_on_a_wrong_definition
    file = "#{REQUESTS}/again.md"
    good = box.read(file)
    {
      "change-the-vm.patch is in two pull requests" => ["Needs", "Patch: change-the-vm.patch\nNeeds"],
      "names absent.patch, which is not in the series" => %w[change-the-gc-again absent],
      "again changes what gc adds to gc.c" => [/^Needs.*\n/, ""],
      "changes what gc adds" => ["gc,", "vm,"],
      "has no Standing" => [/^Standing.*\n/, ""],
      "not understood: Standing: sent" => %w[send sent],
      "has News for 'Gossip', which is no heading" => ["Needs", "News: Gossip, More.\nNeeds"],
      "needs absent, which is not a pull request" => ["gc,", "absent,"],
      "needs again, which does not come before it" => ["gc,", "again,"],
      "not understood: Needs: gc" => [", for its line", ""],
      "has no Title" => [/^Title.*\n/, ""],
      "has no Patch" => [/^Patch.*\n/, ""],
      "has no description" => ["Why again.", ""],
      "again mentions vmscope" => %w[Why VMScope]
    }.each do |report, (old, new)|
      box.write(file, good.sub(old, new))
      assert_fails [TOOL], report
      refute box.exist?("build/upstream"), report
    end
  end

  def test_it_fails_on_a_patch_in_no_pull_request
    File.delete(box.path("#{REQUESTS}/vm.md"))
    assert_fails [TOOL], "change-the-vm.patch is in no pull request"
  end

  def test_it_fails_if_plain_git_am_would_change_a_patch
    box.commit("Add a script", "run.bat" => "echo\r\n")
    assert_make "export"
    define "script", "Patch: add-a-script.patch"
    assert_fails [TOOL], "does not give the source of script"
  end

  private

  # A file of the plain release, after that mailbox.
  def applied(request, file)
    toy = box.outside("toy")
    [%w[init --quiet], %w[add .], %w[commit --quiet --message=Toy]].each { box.git(*_1, dir: toy) }
    box.git("am", box.path("build/upstream/#{request}.mbox"), dir: toy)
    box.read("#{toy}/#{file}")
  end

  def define(name, *lines)
    box.write("#{REQUESTS}/#{name}.md",
              "Title: About #{name}\nStanding: send, soon\n#{lines.join("\n")}\n\nWhy #{name}.\n")
  end
end

# make check-upstream, with the Ruby of these tests as the other one.
class CheckUpstreamTest < ToolingTest
  include ToyFixes

  TOOL = "patches/tool/check-upstream"

  def setup
    box.env["UPSTREAM_RUBY"] = RbConfig.ruby
  end

  def test_it_builds_the_extensions_and_runs_only_the_tests_that_each_fix_adds
    export(support: 'require "-test-/probe"; [PROBE, 0, 0]', fixes: { old: "[1, 0, 0]", gone: "[0, 0, 0]" }) do
      { "ext/-test-/probe/extconf.rb" => 'create_makefile("-test-/probe")',
        "ext/-test-/probe/probe.c" => <<~C }
          #include <ruby.h>
          void Init_probe(void) { rb_define_global_const("PROBE", INT2FIX(0)); }
        C
    end
    output = assert_runs(TOOL)
    assert_match(/present +1 of 1 tests fail +old.patch\n +not seen +0 of 1 tests fail +gone.patch/, output)
    refute_includes output, "feature"
    assert_includes box.read("build/check-upstream/test_old.rb.test_old.log"), "1 failures"
    refute_includes assert_runs(TOOL, "patches/other/gone.patch"), "old.patch"
  end

  def test_a_fix_after_a_feature_is_tested_without_that_features_extension
    export(fixes: { old: "[1, 0, 0]" }, code: { feature: { "ext/-test-/new/extconf.rb" => "abort" } })
    box.commit("late", "test/test_late.rb" => "def test_late = [1, 0, 0]\n", "gc.c" => "mended\n")
    assert_make "export"
    box.edit("patches/3.4.5/series") { _1.sub("late.patch", "# Fixes\n\\0") }
    assert_match(/present .* old.patch\n +present .* late.patch/, assert_runs(TOOL))
  end

  def test_a_fix_whose_test_rests_on_a_feature_is_named
    export(fixes: { old: "[1, 0, 0]" })
    box.commit("late", "test/test_feature.rb" => "def test_late = [1, 0, 0]\n")
    assert_make "export"
    box.edit("patches/3.4.5/series") { _1.sub("late.patch", "# Fixes\n\\0") }
    assert_fails [TOOL], "the tests of late.patch rest on a feature"
  end

  def test_it_tells_a_hang_from_an_exception
    export(support: "[0, 0, 0]", fixes: { slow: 'puts "  1) Timeout:"; [0, 1, 0]', wrong: "[0, 1, 0]" })
    assert_match(/hangs +test_slow.rb test_slow\n.*\n +raises +test_wrong.rb test_wrong/, assert_runs(TOOL))
  end

  def test_a_method_that_the_ruby_lacks_shows_no_fault
    export(fixes: { takes: %(puts "NoMethodError: undefined method 'take' for class Ractor"; [0, 1, 0]) })
    assert_match(/unknown +0 of 1 tests fail +takes.patch \(.* this Ruby lacks\)/, assert_runs(TOOL))
  end

  def test_a_call_on_a_missing_value_shows_a_fault
    export(fixes: { loses: %(puts "NoMethodError: undefined method 'last' for nil"; [0, 1, 0]) })
    assert_match(/present +1 of 1 tests fail +loses.patch/, assert_runs(TOOL))
  end

  def test_a_test_that_fails_twice_has_run
    export(fixes: { twice: "[2, 0, 0]", both: "[1, 1, 0]" })
    assert_match(/present .* twice.patch\n +present .* both.patch/, assert_make("check-upstream"))
  end

  def test_a_test_that_does_not_run_decides_nothing
    export(support: "[0, 0, 0]", fixes: { skipped: "[0, 0, 1]", broken: 'require "absent"' })
    output = assert_fails([TOOL], "did not run:\n  skipped.patch\n  broken.patch")
    assert_equal 2, output.scan(/^ +unknown /).size
  end

  def test_it_stops_if_the_test_support_fails
    export(support: "[0, 1, 0]", fixes: { old: "[1, 0, 0]" })
    refute_includes assert_fails([TOOL], "the test support does not work"), "present"
    assert_fails [TOOL, "feature.patch"], "feature.patch is not a fix"
  end

  def test_it_needs_a_ruby_and_a_fix
    assert_fails [TOOL], "marks no patch as a fix"
    box.env["UPSTREAM_RUBY"] = "/bin/true"
    assert_fails [TOOL], "is not a CRuby that runs"
  end

  def test_a_race_gets_several_tries_and_a_fault_of_another_build_is_unknown
    export(fixes: { race: failing_in_run(5), asserts: "[0, 0, 0]" }, builds: { race: "optimized", asserts: "debug" })
    assert_match(/present +1 of 1 tests fail +race.patch\n +unknown .* asserts.patch \(.* flavor debug\)/,
                 assert_runs(TOOL))
  end

  def test_it_examines_stock_by_default
    export(fixes: { old: "[File.exist?(#{box.path("build/3.4.5/stock/install/gc.o").dump}) ? 1 : 0, 0, 0]" })
    box.env["UPSTREAM_RUBY"] = nil
    assert_match(/present .* old.patch/, assert_make("check-upstream"))
  end
end
