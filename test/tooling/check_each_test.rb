# frozen_string_literal: true

require "test_helper"
require_relative "sandbox"

class CheckEachTest < ToolingTest
  PASS = "echo 1 tests, 1 assertions, 0 failures, 0 errors, 0 skips"
  FAIL = "printf '  1) Failure:\\nTestVM#%s [test_vm.rb:1]:\\n" \
         "1 tests, 1 assertions, 1 failures, 0 errors, 0 skips\\n' ${FAILING:-test_mended}; false"

  def setup
    assert_make "apply"
    box.commit("Mend the VM", "vm.c" => "mended\n", "test/test_vm.rb" => "def test_mended\nend\n")
    box.commit("Add to the GC", "gc.c" => "more\n", "test/test_gc.rb" => "def test_more\nend\n")
    assert_make "export"
    box.write("patches/3.4.5/series", "# Fixes\nmend-the-vm.patch\n# Features\nadd-to-the-gc.patch\n")
    box.env["TOY_TEST_ALL"] = "if grep -q mended ../src/vm.c; then #{PASS}; else #{FAIL}; fi"
  end

  def test_a_fix_fails_first_and_what_has_passed_is_not_run_again
    assert_match(/these failed: test_mended\n.*^2 passed, 0 failed\n\z/m, assert_make("check-each"))
    assert_equal %w[test_vm test_vm test_gc], runs
    assert_equal 2, assert_make("check-each").scan("passed before").size
    assert_equal 3, runs.size
  end

  def test_a_marked_patch_has_its_own_build_with_and_without_its_fix
    box.write("patches/3.4.5/series", "# Fixes\nmend-the-vm.patch # optimized\r\n" \
                                      "# Features\nadd-to-the-gc.patch # debug\n")
    assert_make "check-each"
    assert_equal [%w[test_vm test_vm], %w[test_gc]], [runs("each/optimized"), runs("each/debug")]
    refute_includes box.read("build/3.4.5/each/optimized/obj/.configured"), "-O0"
    assert_includes box.read("build/3.4.5/each/debug/obj/.configured"), "VM_CHECK_MODE"
  end

  def test_a_patch_with_no_test_runs_those_that_the_series_names
    box.commit("Speed up", "gc.c" => "faster\n")
    assert_make "export", "FORCE=1"
    refute_make %w[check-each FROM=speed], "speed-up.patch touches no test file"
    box.edit("patches/3.4.5/series") { _1.sub("speed-up.patch", "\\0 # tests test/far/test_far.rb\r") }
    assert_make "check-each", "FROM=speed"
    assert_includes box.read("build/3.4.5/each/obj/actions"), "test/far/test_far.rb"
  end

  def test_such_a_patch_among_the_fixes_need_not_fail_first
    box.commit("Prepare", "gc.c" => "ready\n")
    assert_make "export", "FORCE=1"
    box.edit("patches/3.4.5/series") { _1.sub("prepare.patch", "# Fixes\n\\0") }
    refute_make %w[check-each FROM=prepare], "prepare.patch is a fix, and adds no test"
    box.edit("patches/3.4.5/series") { _1.sub("prepare.patch", "\\0 # tests test/far/test_far.rb") }
    assert_includes assert_make("check-each", "FROM=prepare"), "1 passed, 0 failed"
  end

  def test_a_comment_can_name_a_build_and_tests
    box.edit("patches/3.4.5/series") { _1.sub("vm.patch", "\\0 # optimized tests test/test_vm.rb test/test_x.rb\r") }
    refute_includes assert_make("check-each", "TO=1"), "these failed"
    assert_equal %w[test_vm test_x], runs("each/optimized")
  end

  def test_what_has_passed_is_run_again_in_another_build
    assert_make "check-each"
    box.edit("patches/3.4.5/series") { _1.sub("add-to-the-gc.patch", "\\0 # debug") }
    assert_equal 1, assert_make("check-each").scan("passed before").size
    assert_equal %w[test_gc], runs("each/debug")
  end

  def test_a_run_that_skips_every_test_is_no_pass
    box.env["TOY_TEST_ALL"] = "echo 14 tests, 28 assertions, 0 failures, 0 errors, 14 skips"
    refute_make %w[check-each FROM=the-gc TO=2], "every test of add-to-the-gc.patch was skipped"
  end

  def test_a_range
    assert_includes assert_make("check-each", "FROM=the-gc", "TO=2"), "1 passed, 0 failed"
    assert_equal %w[test_gc], runs
    refute_make %w[check-each FROM=the], "FROM=the does not name one patch"
    refute_make %w[check-each TO=3], "TO=3 does not name one patch"
    refute_make %w[check-each FROM=2 TO=1], "FROM comes after TO"
  end

  def test_a_fix_whose_test_passes_without_it
    box.env["TOY_TEST_ALL"] = PASS
    refute_make %w[check-each], "no new test of mend-the-vm.patch fails without the fix"
  end

  def test_a_fix_without_which_only_another_test_fails
    box.env["FAILING"] = "test_other"
    refute_make %w[check-each], "no new test of mend-the-vm.patch fails without the fix"
  end

  def test_a_patch_whose_tests_fail
    box.env["TOY_TEST_ALL"] = FAIL
    2.times { refute_make %w[check-each], "the tests of mend-the-vm.patch fail" }
  end

  def test_a_patch_whose_results_are_lost
    box.env["TOY_TEST_ALL"] = "#{lost_results("TestGC")}; #{PASS}"
    refute_make %w[check-each FROM=2], "the runner lost the results of TestGC\n"
  end

  def test_a_warning_fails_unless_stock_has_it
    box.commit("Warn", "gc.c" => "warning: unused\n", "test/test_gc.rb" => "def test_warn\nend\n")
    assert_make "export", "FORCE=1"
    box.write("patches/3.4.5/stock-warnings", "/vm\\.c:.*unused\n\n")
    refute_make %w[check-each FROM=warn], "warn.patch compiles with a warning", "gc.c:1:1: warning: unused"
    box.write("patches/3.4.5/stock-warnings", "# A comment\r\n/gc\\.c:.*unused\r\n")
    assert_make "check-each", "FROM=warn"
  end

  private

  def runs(build = "each") = box.read("build/3.4.5/#{build}/obj/actions").scan(%r{test/(\w+)\.rb}).flatten
end
