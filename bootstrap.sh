#!/usr/bin/env bash
# Builds CRuby with the series as build/bin/ruby, and shows it working. See docs/building.md.

# Settings may follow the command, as they do with make.
for argument; do
  case $argument in
    BASE=* | JOBS=* | RUBY_SOURCE=* | RUBY_TARBALL=*) export "${argument?}" ;;
    *)
      usage="Usage: $0 [RUBY_TARBALL=PATH | RUBY_SOURCE=submodule] [JOBS=N] [BASE=VERSION]"
      [[ $argument == -h || $argument == --help ]] && echo "$usage" && exit
      printf "error: unknown argument '%s'\n%s\n" "$argument" "$usage" >&2
      exit 2
      ;;
  esac
done

# shellcheck source=patches/tool/common.sh
. "$(dirname "$0")/patches/tool/common.sh"

"$tool/build"
say "Running the examples"
"$root/docs/examples/run" "$ruby"
