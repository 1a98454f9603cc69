# shellcheck shell=bash disable=SC2034
# Sourced by the tools that tell a series' fixes from its other patches, and a patch's tests from its code.

# shellcheck source=patches/tool/series.sh
. "$(dirname "${BASH_SOURCE[0]}")/series.sh"

# Matches the path of a test, or of a test's support.
test_path='^(test|ext/-test-|bootstraptest|spec)/'

# Where check-upstream leaves each test's output, and a line "FINDING<tab>PATCH<tab>WHY" for each fix.
results=$build/check-upstream
findings=$results/findings

# The patches under the comment "# HEADING" in the series, up to the next of the three headings.
section() {
  entries <(awk -v wanted="$1" '{ sub(/[[:space:]]+$/, "") }
    /^# (Test support|Fixes|Features)$/ { inside = $0 == "# " wanted } inside' "$series")
}

# The word after a patch's name in the series, if it names a build.
build_of() { awk -v name="$1" '{ sub(/\r$/, "") } $1 == name && $2 == "#" && $3 ~ /^(optimized|debug|asan)$/ { print $3 }' "$series"; }

# The files after "# tests" or "# BUILD tests" on a patch's line in the series.
tests_of() {
  awk -v name="$1" '{ sub(/\r$/, ""); sub(/#[[:space:]]+(optimized|debug|asan)[[:space:]]/, "# ") }
    $1 == name && $2 == "#" && $3 == "tests" { for (i = 4; i <= NF; i++) print $i }' "$series"
}

# The patches under "# Fixes", less those that no test can fail without.
listed_fixes() {
  local name
  for name in $(section Fixes); do [[ -n $(tests_of "$name") ]] || echo "$name"; done
}

# Prints "FILE METHOD" for each test that PATCH adds.
new_tests() {
  awk '/^\+\+\+ / { file = substr($2, 3) }
    file ~ /^test\/(.*\/)?test_[^\/]*\.rb$/ && match($0, /^\+ *def test_[A-Za-z0-9_]+/) {
      method = substr($0, 1, RLENGTH); sub(/.* /, "", method); print file, method
    }' "$(whole "$1")"
}

# The files that PATCH changes, other than tests and their support.
code_files() { awk -v test="$test_path" '/^diff --git / && substr($4, 3) !~ test { print substr($4, 3) }' "$(whole "$1")"; }

# The files of tests and of their support that PATCH creates.
new_test_files() {
  awk -v test="$test_path" '/^diff --git / { file = substr($4, 3) } /^new file mode / && file ~ test { print file }' "$(whole "$1")"
}
