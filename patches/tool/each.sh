# shellcheck shell=bash
# Sourced by the tools that build and test many states of the source, one after another. They set $builds,
# the folder for the builds, and $start, the commit that a new source is at.

# shellcheck source=patches/tool/compile.sh
. "$(dirname "${BASH_SOURCE[0]}")/compile.sh"
# shellcheck source=patches/tool/fixes.sh
. "$tool/fixes.sh"

stock_warnings=$patches/$base/stock-warnings

# position SETTING DEFAULT NAME...: the number of the one that the setting names.
position() {
  local wanted=${!1:-$2} found
  if [[ $wanted =~ ^[0-9]+$ ]]; then
    found=$(seq $(($# - 2)) | grep -x -- "$wanted" || true)
  else
    found=$(printf '%s\n' "${@:3}" | { grep -nxF -- "$wanted" || printf '%s\n' "${@:3}" | grep -nF -- "$wanted"; } | cut -d: -f1 || true)
  fi
  [[ $found =~ ^[0-9]+$ ]] || die "$1=$wanted does not name one ${unit:?}" "Give a number from 1 to $(($# - 2)), or a part of one name."
  echo "$found"
}

# read_range NAME...: sets $first and $last to the numbers of FROM and TO.
read_range() {
  first=$(position FROM 1 "$@")
  last=$(position TO $# "$@")
  ((first <= last)) || die "FROM comes after TO in the series"
}

# A source of its own, which git keeps up to date through an index of its own.
each_git() { GIT_INDEX_FILE=$home/index git -C "$home/src" --git-dir="$src/.git" --work-tree=. "$@"; }

prepare_source() {
  [[ -f $home/index ]] && has_current_backports "$home" && return
  rm -rf "$home/index" "$home/src" "$home/obj"
  "$tool/unpack" tarball "$home/src"
  [[ ${start:?} != base ]] || "$tool/backport" "$home/src"
  backports_digest >"$home/backports"
  each_git read-tree "$start"
}

# Writes only the files that differ, which keeps the next build incremental.
check_out() {
  each_git update-index -q --refresh || true
  each_git read-tree -u --reset "$1"
}

# Each kind of build has a folder of its own, so that it stays incremental.
use_build() {
  home=${builds:?}${1:+/$1}
  case $1 in
    debug | asan) read_flags "$tool/configure-flags-$1.txt" ;;
    *) read_flags "$tool/each-flags${1:+-$1}.txt" ;;
  esac
  [[ $1 != asan ]] || { "$tool/packages" asan && set_asan_options; }
  mkdir -p "$home"
  prepare_source
  configure_if_changed
}

build_tree() { check_out "$1" && compile; }

# run_tests OPTIONS FILE...
run_tests() {
  local files=("${@:2}")
  RUBY_TESTOPTS="-j$jobs --no-retry --tty=no --color=never $1" "$tool/loopback-only" "$tool/cruby-make" "$home/obj" \
    -o test-precheck test-all TESTS="${files[*]/#/../src/}" | tee "$scratch/output"
}

# find_tests BEFORE AFTER PATCH...: sets the array $files to the test files that differ, and those that the series names for the patches.
find_tests() {
  local patch
  mapfile -t files < <({
    work diff --name-only --diff-filter=d "$1" "$2" -- ':(glob)test/**/test_*.rb'
    for patch in "${@:3}"; do tests_of "$patch"; done
  } | sort -u)
}

# check_passes NAME TREE: builds it, and runs $files.
check_passes() {
  local changed warnings name=$1
  step "    building" build_tree "$2"
  mapfile -t changed < <(work diff --name-only "$start" "$2")
  warnings=$(grep -E ': warning: ' "$log" | grep -F -f <(printf '/src/%s:\n' "${changed[@]}") || true)
  [[ ! -f $stock_warnings ]] || warnings=$(grep -vE -f <(entries "$stock_warnings") <<<"$warnings" || true)
  [[ -z $warnings ]] || die "$name compiles with a warning" "$warnings"

  ((${#files[@]})) || die "$name touches no test file" "If upstream's tests cover it, put '# tests FILE' after its name in $(relative "$series")."
  try_step "    running ${files[*]}" run_tests "" "${files[@]}" || die_with_log "the tests of $name fail"
  refuse_lost_results "$scratch/output"
  grep -E '^[1-9][0-9]* tests, .* 0 failures, 0 errors' "$scratch/output" | sed 's/^/        /' ||
    die_with_log "the runner counted no test of $name"
  ! grep -qE '^([0-9]+) tests, .* \1 skips$' "$scratch/output" ||
    die "every test of $name was skipped" "If they need YJIT, put '# debug' after the patch's name in $(relative "$series")."
}
