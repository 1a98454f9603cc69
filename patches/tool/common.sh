# shellcheck shell=bash disable=SC2034
# Sourced by every tool: the layout of build/, a clean environment, errors, progress and logs.

set -euo pipefail
shopt -s inherit_errexit nullglob

# The caller's make, Ruby and git settings must not leak into CRuby's build or the work tree.
unset CDPATH MAKEFLAGS MAKELEVEL MAKEOVERRIDES MFLAGS DESTDIR
unset RUBYOPT RUBYLIB GEM_HOME GEM_PATH BUNDLE_GEMFILE BUNDLER_SETUP
unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE
export LC_ALL=C.UTF-8
export PATH=$PATH:/usr/sbin:/sbin:${CARGO_HOME:-${HOME:-}/.cargo}/bin

# die CAUSE [DETAIL OR NEXT STEP...]
die() {
  printf 'error: %s\n' "$1" >&2
  shift
  (($# == 0)) || printf '%s\n' "$@" | sed 's/^/  /' >&2
  exit 1
}

say() { printf '==> %s\n' "$*"; }

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
patches=$root/patches
tool=$patches/tool
test_tool=$root/test/tool
build=$root/build
downloads=$build/downloads

default_base=3.4.5
base=${BASE:-$default_base}
[[ $base == [0-9]* && $base != */* && -f $patches/$base/upstream ]] ||
  die "there is no base '$base'" "Set BASE to a version that has a folder in patches/, such as $default_base."
# shellcheck source=patches/3.4.5/upstream
. "$patches/$base/upstream"

# BASE, or without it every base, the default one first.
chosen_bases() {
  local file
  echo "$base"
  [[ -n ${BASE:-} ]] || for file in "$patches"/[0-9]*/upstream; do
    [[ $file == "$patches/$base/upstream" ]] || basename "${file%/*}"
  done
}

# What follows a command's name in build/bin.
suffix=-$base
[[ $base != "$default_base" ]] || suffix=

tree=$build/$base
src=$tree/src
obj=$tree/obj
ruby=$build/bin/ruby$suffix

# Ruby 3.3's GC does not scan AddressSanitizer's fake stacks, and 3.3 lacks the other two defaults of 3.4's main.c.
set_asan_options() {
  [[ $base != 3.3.* ]] || export ASAN_OPTIONS=detect_stack_use_after_return=0:use_sigaltstack=0:detect_leaks=0
}

# FLAVOR names another build of the work tree, with the flags of configure-flags-FLAVOR.txt.
flavor=${FLAVOR:-}
if [[ -n $flavor ]]; then
  [[ -f $tool/configure-flags-$flavor.txt ]] || die "there is no flavor '$flavor'" "Set FLAVOR to debug, asan or gc, or unset it."
  obj=$tree/$flavor/obj
  ruby=$tree/$flavor/install/bin/ruby
  [[ $flavor != asan ]] || set_asan_options
fi

jobs=${JOBS:-$(nproc)}
[[ $jobs =~ ^[1-9][0-9]*$ ]] || die "JOBS=$jobs is not a positive number" "Set it to the number of cores to use."

# A path as the user would type it at the top of the repository.
relative() { printf '%s\n' "${1#"$root"/}"; }

# The entries of a list file: no byte order mark, carriage return, comment, margin or blank line.
entries() { sed -E '1s/^\xEF\xBB\xBF//; s/(^|[[:space:]])#.*//; s/^[[:space:]]+|[[:space:]]+$//g; /^$/d' "$1"; }

# What the base takes from later releases and gems, if anything. See docs/security.md.
backports=$patches/$base/backports

# backport_lines KIND: what follows the first word, in each line of that kind.
backport_lines() { [[ ! -f $backports ]] || entries "$backports" | sed -nE "s/^$1\s+//p"; }

# Each source has this beside it, in the file `backports`. It is empty for a base that has none.
backports_digest() { [[ ! -f $backports ]] || entries "$backports" | tr -s '[:blank:]' ' ' | sha256sum; }
has_current_backports() { [[ $(cat "$1/backports" 2>/dev/null) == "$(backports_digest)" ]]; }

# Sets $scratch to a new folder that goes when the tool ends. It is under build/, so that its
# contents can be renamed into place.
make_scratch() {
  mkdir -p "$build/tmp"
  scratch=$(mktemp -d "$build/tmp/XXXXXX")
  trap 'rm -rf "$scratch"' EXIT
}

# Keeps other tools out of FOLDER until this one ends.
lock() {
  mkdir -p "$1"
  exec 9>"$1/.lock"
  flock --nonblock 9 || { say "Waiting for another run that is using $(relative "$1")"; flock 9; }
}

# Sends the output of the following steps to build/log/BASE-NAME.log.
start_log() {
  log=$build/log/$base${flavor:+-$flavor}-$1.log
  mkdir -p "$build/log"
  : >"$log"
}

# Reduces a command's output to its latest line: in place on a terminal, else twice a minute.
show_progress() {
  local line start=$SECONDS shown=$SECONDS interval=30 format='    %4ds  %.68s\n'
  [[ ! -t 1 ]] || interval=1 format='\r\e[K    %4ds  %.68s'
  while IFS= read -r line; do
    ((SECONDS - shown >= interval)) || continue
    shown=$SECONDS
    # shellcheck disable=SC2059
    printf "$format" $((SECONDS - start)) "${line//[[:cntrl:]]/ }"
  done
  [[ ! -t 1 ]] || printf '\r\e[K'
}

# try_step TITLE COMMAND...: runs the command into the log. As in any condition, `set -e` is off
# inside a function that is given as the command.
try_step() {
  say "$1" | tee -a "$log"
  "${@:2}" </dev/null 2>&1 | tee -a "$log" | show_progress
}

die_with_log() {
  printf -- '--- the end of %s ---\n' "$(relative "$log")" >&2
  tail -n 40 "$log" >&2
  die "$@" "The whole log is $(relative "$log")."
}

step() {
  try_step "$@" || die_with_log "this step failed: $1" "Mend the cause shown above, then run the same command again."
}

# CRuby's makefiles and mkmf put the prefix, unquoted, into shell commands and linker options.
require_buildable_path() {
  local unsafe=$'[][:space:]\'"`$\\#&;|<>()*?:,[]'
  [[ ! $root =~ $unsafe ]] ||
    die "CRuby cannot be built under '$root': the path contains '${BASH_REMATCH[0]}'" \
      "Move the repository to a path with no space or shell punctuation."
}

# debian_mirror [SUITE]: the address of the Debian archive that apt is set up to use, or nothing. The
# suites named *-security have an archive of their own.
# shellcheck disable=SC2120
debian_mirror() {
  local label=Debian
  [[ ${1:-} != *-security ]] || label=Debian-Security
  command -v apt-get >/dev/null || return 0
  # shellcheck disable=SC2016
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Label: $label" | sed -n 1p
}

# remove_stale_instructions SOURCE: make writes these files anew beside the objects, but the compiler
# would find the tarball's first.
remove_stale_instructions() {
  [[ ! $1/insns.def -nt $1/vm.inc ]] || rm -f "$1"/{insns,insns_info,optinsn,optunifs,vm,vmtc}.inc
}

# cruby_make FOLDER ARGUMENT...: CRuby's make. It is kept from downloading the bundled gems, which
# are unpacked already, and from renewing revision.h, which would put the work tree's commit in
# `ruby -v`: it leaves the header alone if .revision.time exists and REVISION_LATEST matches.
cruby_make() {
  remove_stale_instructions "$1/../src"
  [[ -e $1/.revision.time ]] || touch -r "$1/../src/revision.h" "$1/.revision.time"
  make --no-print-directory -C "$1" -o prepare-gems REVISION_LATEST="$upstream_commit" "${@:2}"
}

# Reads the output of upstream's parallel runner, and prints what it has dropped, as it can while it
# exits with success. It drops a class's results if a failure holds an exception whose class only the
# worker has loaded. It then prints them marshalled, and their first string is the class's name.
# Where it retries a class that hung, it drops the rest of that file.
lost_results() {
  local class='(?:(?!I\\"|unknown ).)*\[\\bI\\"(?:\\x..|\\?.)\K[\w:]+'
  { grep -aoP "unknown object: \"(?:$class)?|unknown command: \".*done BAh|Retrying hung up testcases" || true; } |
    sed 's/^unknown .*/(an unknown class)/; s/^Retrying .*/(a file whose worker hung)/' | sort -u
}

# refuse_lost_results FILE OF OUTPUT
refuse_lost_results() {
  local lost
  lost=$(lost_results <"$1" | paste -sd' ')
  [[ -z $lost ]] || die_with_log "the runner lost the results of $lost"
}

# RbConfig's CC stays plain gcc, so the installed Ruby does not depend on ccache.
export PATH=/usr/lib/ccache:/usr/lib64/ccache:$PATH CCACHE_NOHASHDIR=1
