# frozen_string_literal: true

require "test_helper"
require_relative "sandbox"
require_relative "two_bases"

# `make rebase`: starting a base, and taking or leaving out the shared patches.
class RebaseTest < ToolingTest
  include TwoBases

  def test_it_stops_at_a_conflict_and_goes_on_after_the_fix
    shared = box.patches
    box.write("patches/ruby-build/3.4.5-vmscope", "export BASE=3.4.5\n")
    refute_make ["rebase", OTHER], "gc.c has conflicts"
    refute_make ["rebase", OTHER], "still have conflict markers"
    refute_make ["export", OTHER], "`make rebase BASE=3.3.14` is in progress"
    box.write(OTHER_GC, "sweep more\n")
    assert_make "rebase", OTHER

    assert_equal [SERIES, shared], [box.read("patches/3.3.14/series"), box.patches]
    assert_equal "export BASE=3.3.14\n", box.read("patches/ruby-build/3.3.14-vmscope")
    assert_match(/on Ruby 3.4.5\n.*on Ruby 3.3.14\n/m, assert_make("check-patches"))
    FileUtils.rm_r(box.path("build"))
    assert_make "build", "status", "export", OTHER
    assert_equal "sweep more\n", box.read("build/3.3.14/install/gc.o")
    assert_includes box.read("build/3.3.14/install/vm.o"), "line ten\n"
    assert_equal SERIES, box.read("patches/3.3.14/series")
  end

  def test_a_variant_goes_with_its_shared_patch
    rebase_with_a_fix
    box.git("reset", "--quiet", "--hard", "HEAD^")
    assert_make "export"
    assert_make "export", OTHER
    refute_make "check-patches", "change-the-gc.patch is no longer in the series of 3.4.5"
    assert_includes assert_make("rebase", "check-patches", OTHER), "Dropping 3.3.14/change-the-gc.patch"
  end

  def test_a_variant_keeps_its_own_comment_and_otherwise_takes_the_shared_patchs
    rebase_with_a_fix
    { " # asan" => SERIES.sub("# debug", "# asan"), "" => SERIES }.each do |comment, expected|
      box.write("patches/3.3.14/series", SERIES.sub(" # debug", comment))
      assert_make "rebase", OTHER
      assert_equal expected, box.read("patches/3.3.14/series")
    end
  end

  def test_a_shared_patch_goes_with_the_last_series_that_lists_it
    box.commit("Add a file", "new.c" => "new\n")
    assert_make "export"
    rebase_with_a_fix
    box.git("reset", "--quiet", "--hard", "HEAD^")
    assert_make "export"
    assert box.exist?("patches/other/add-a-file.patch")
    assert_includes assert_make("rebase", "check-patches", OTHER), "removed  patches/other/add-a-file.patch"
  end

  def test_a_wrong_name_among_those_left_out
    rebase_with_a_fix
    box.write("patches/3.3.14/left-out", "nothing.patch\n")
    refute_make "check-patches", "nothing.patch, which is no shared patch"
    box.write("patches/3.3.14/left-out", "change-the-gc.patch\n")
    refute_make "check-patches", "both listed and left out"
  end

  def test_a_variant_that_no_longer_fits_one_file_keeps_its_change_to_the_others
    change_both = lambda do |ten|
      box.git("reset", "--quiet", "--hard", "base")
      box.commit("Change the VM", "vm.c" => box.read(box.src("vm.c")).sub("line 10\n", ten))
      vm = box.read(box.src("vm.c")).sub("line 12\n", "gc\n")
      box.commit("Change the GC", "gc.c" => "collect more\n", "vm.c" => vm)
      assert_make "export"
    end
    change_both.call("line ten\n")
    rebase_with_a_fix
    change_both.call("line X\n")
    FileUtils.rm_r(box.path("build/3.3.14"))

    refute_make ["rebase", OTHER], "its change to vm.c no longer fits"
    assert_equal "sweep more\n", box.read(OTHER_GC)
    assert_includes box.read("build/3.3.14/src/vm.c"), "line X\nline 11\ngc\n"
    assert_make "rebase", "check-patches", OTHER
  end

  def test_a_new_shared_patch_is_taken_or_left_out
    rebase_with_a_fix
    box.commit("Add a file", "new.c" => "new\n")
    box.commit("Change the GC again", "gc.c" => "collect again\n")
    assert_make "export"
    refute_make "check-patches", "add-a-file.patch is neither listed nor left out"

    refute_make ["rebase", OTHER], "change-the-gc-again.patch needs a hand"
    box.write("patches/3.3.14/left-out", "change-the-gc-again.patch # not needed\r\n")
    assert_make "rebase", OTHER
    assert_equal "#{SERIES}add-a-file.patch\n", box.read("patches/3.3.14/series")
    assert_equal "sweep more\n", box.read(OTHER_GC)
    assert_make "check-patches"
  end

  def test_work_in_the_other_tree_makes_a_variant_and_leaves_the_shared_patch
    rebase_with_a_fix
    shared = box.patches
    box.write("build/3.3.14/src/own.c", "own\n")
    refute_make ["rebase", OTHER], "holds work that patches/ does not"
    box.git("add", "own.c", dir: box.path("build/3.3.14/src"))
    box.git("commit", "--quiet", "--message=Mend this base alone", dir: box.path("build/3.3.14/src"))
    assert_make "export", OTHER
    box.edit("patches/3.3.14/series") { _1.sub("alone.patch", "alone.patch # asan") }
    assert_make "rebase", "check-patches", OTHER
    assert_equal "#{SERIES}3.3.14/mend-this-base-alone.patch # asan\n", box.read("patches/3.3.14/series")
    assert_equal shared, box.patches

    box.add_release("3.3.15")
    box.write("patches/3.3.15/left-out", "mend-this-base-alone.patch # fixed upstream\n")
    assert_make "rebase", "check-patches", "BASE=3.3.15"
    assert_equal SERIES, box.read("patches/3.3.15/series")
  end

  def test_a_copy_of_a_shared_patch_is_refused
    rebase_with_a_fix
    FileUtils.cp(box.path("patches/other/change-the-vm.patch"), box.path("patches/3.3.14"))
    refute_make "check-patches", "patches/3.3.14/change-the-vm.patch is in no series"
    box.edit("patches/3.3.14/series") { _1.sub("change-the-vm", "3.3.14/change-the-vm") }
    refute_make "check-patches", "change-the-vm.patch"
  end

  def test_the_next_release_starts_from_the_nearest_and_shares_its_variants
    rebase_with_a_fix
    box.add_release("3.3.15")
    assert_make "rebase", "BASE=3.3.15"
    assert_equal SERIES, box.read("patches/3.3.15/series")
    assert_empty Dir.glob("*.patch*", base: box.path("patches/3.3.15"))
    assert_make "check-patches"

    FileUtils.rm_r(box.path("patches/3.3.14"))
    assert_make "export", "BASE=3.3.15", "FORCE=1"
    assert_equal SERIES.sub("3.3.14", "3.3.15"), box.read("patches/3.3.15/series")
    assert_make "check-patches"
    refute_make ["build", OTHER], "there is no base '3.3.14'"
  end

  def test_code_that_has_moved
    FileUtils.mv(box.outside("toy/vm.c"), box.outside("toy/eval.c"))
    box.write(box.outside("toy/gc.c"), "collect\n")
    box.add_release("3.3.14")
    box.write("patches/3.3.14/moved", "vm.c eval.c\n")
    assert_make "rebase", OTHER
    assert_includes box.whole("3.3.14/change-the-vm.patch"), "+++ b/eval.c\n"

    box.git("reset", "--quiet", "--hard", "HEAD^")
    box.write(box.src("vm.c"), box.read(box.src("vm.c")).sub("line ten", "line X"))
    box.git("commit", "--quiet", "--all", "--amend", "--no-edit")
    assert_make "export"
    assert_make "rebase", "check-patches", OTHER
    assert_includes box.read("build/3.3.14/src/eval.c"), "line 9\nline X\nline 11\n"
  end

  def test_the_default_base_follows_none
    refute_make "rebase", "3.4.5 is the default base"
    refute_make ["rebase", "#{OTHER}/"], "there is no base '3.3.14/'"
  end
end
