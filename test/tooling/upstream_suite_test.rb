# frozen_string_literal: true

require "test_helper"
require_relative "sandbox"

class UpstreamSuiteTest < ToolingTest
  def test_no_failure_needs_no_stock
    assert_includes assert_make("test-all"), "test-all has no failure"
    refute box.exist?("build/3.4.5/stock")
  end

  def test_a_failure_that_stock_has_too
    fail_tests ours: %w[TestA#test_a], stock: %w[TestA#test_a]
    assert_includes assert_make("test-all"), "fails on stock too: TestA#test_a\n"
  end

  def test_stock_runs_only_what_failed
    fail_tests ours: %w[TestA#test_a B::TestB#test_b?], stock: %w[TestA#test_a B::TestB#test_b?]
    assert_make "test-all", "TESTOPTS=-x '/(c|d)/'"
    assert_equal %w[-x /(c|d)/ --name=/^(B::TestB.test_b.|TestA.test_a)$/],
                 box.read("build/3.4.5/stock/obj/options").split.last(3)
  end

  def test_a_failure_of_ours_alone
    fail_tests ours: %w[TestA#test_a TestB#test_b], stock: %w[TestA#test_a]
    refute_make %w[test-all], "stock does not have:\n  TestB#test_b\n  See"
  end

  def test_a_file_that_does_not_load_beside_a_failure_that_stock_has
    fail_tests ours: %w[TestA#test_a], stock: %w[TestA#test_a]
    error = "/a/src/test/b/test_b.rb: cannot load such file -- b (Test::Unit::ProxyError)"
    box.env["TOY_TEST_ALL"] = "case $PWD in */stock/obj) ;; *) echo '#{error}' ;; esac; #{box.env["TOY_TEST_ALL"]}"
    refute_make %w[test-all], "stock does not have:\n  test/b/test_b.rb does not load\n"
  end

  def test_a_class_whose_results_are_lost_runs_again_without_workers
    lose_results ours: %w[TestA#test_a B::TestB#test_b], stock: %w[TestA#test_a]
    refute_make %w[test-all], "fails on stock too: TestA#test_a\n", "stock does not have:\n  B::TestB#test_b\n  See"
    assert_equal "--name=/^(B::TestB..*|TestA..*)$/", box.read("build/3.4.5/obj/options").split.last
  end

  def test_lost_results_need_a_count_of_their_own
    box.env["TOY_TEST_ALL"] = "if grep -q ^-j options; then #{lost_results("A")}; echo 9 tests, 0 failures; fi"
    refute_make %w[test-all], "printed no count"
  end

  def test_lost_results_that_a_second_run_does_not_bring_back
    { -> { lost_results("TestA") } => "TestA\n",
      -> { lost_results(nil, "TestA") } => "(an unknown class)",
      -> { %(echo 'unknown command: "noisedone BAhbCw=="') } => "(an unknown class)",
      -> { "echo Retrying hung up testcases..." } => "(a file whose worker hung)" }.each do |runner, what|
      box.env["TOY_TEST_ALL"] = "#{runner.call}; echo 9 tests, 0 failures"
      refute_make %w[test-all], "error: the runner lost the results of #{what}"
    end
  end

  def test_lost_results_of_a_class_that_is_not_found_again
    box.env["TOY_TEST_ALL"] = "grep -q ^-j options && #{lost_results("TestA")}; echo 0 tests, 0 failures"
    refute_make %w[test-all], "found no test"
  end

  def test_a_runner_that_breaks
    refute_make ["test-all", "TOY_TEST_ALL=true"], "printed no count"
    refute_make ["test-all", "TOY_TEST_ALL=echo 3 tests, 0 failures; false"], "named no failing test"
  end

  private

  def lose_results(**failures)
    fail_tests(**failures)
    box.env["TOY_TEST_ALL"] = "if grep -q ^-j options; then #{lost_results("TestA", "B::TestB")}; " \
                              "echo 9 tests, 0 failures; else #{box.env["TOY_TEST_ALL"]}; fi"
  end

  def fail_tests(ours:, stock:)
    box.env["TOY_TEST_ALL"] = "case $PWD in */stock/obj) set #{stock.join(" ")} ;; *) set #{ours.join(" ")} ;; esac; " \
                              "printf '  1) Failure:\\n%s [test_x.rb:1]:\\n' \"$@\"; " \
                              "echo \"9 tests, $# failures\"; false"
  end
end
