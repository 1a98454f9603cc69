# shellcheck shell=bash
# Sourced by the tools that run outside gems, after they have started a log.

# use_gems RUBY FOLDER NAME:VERSION...: installs just these into the folder, and points RubyGems at it.
# Their extensions are compiled again when that Ruby's headers change.
use_gems() {
  local wanted prefix stamp=$2/.installed
  export GEM_HOME=$2 GEM_PATH
  GEM_PATH=$2:$("$1" -e 'print Gem.default_dir')
  prefix=$(dirname "$(realpath "$1")")/..
  wanted="${*:3} $(find "$prefix/include" -type f -exec sha256sum {} + | sort | sha256sum)"
  [[ ! -f $stamp || $(<"$stamp") != "$wanted" ]] || return 0
  rm -rf "$2"
  step "Installing ${*:3}" env MAKEFLAGS="-j${jobs:?}" \
    "$prefix/bin/gem" install --no-document --no-user-install --ignore-dependencies "${@:3}"
  echo "$wanted" >"$stamp"
}
