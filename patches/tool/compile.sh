# shellcheck shell=bash
# Sourced by the tools that compile CRuby. They set $home, which holds src/, obj/ and revision.h.

# shellcheck source=patches/tool/overlay.sh
. "$(dirname "${BASH_SOURCE[0]}")/overlay.sh"

home=$tree

# A stamp is removed before its stage starts and written after it ends, and holds the stage's inputs.
is_stamped() { [[ -f $home/obj/.$1 && $(<"$home/obj/.$1") == "$2" ]]; }

# Sets the array $flags from a list of configure's arguments.
read_flags() {
  mapfile -t flags < <(entries "$1")
  flags+=(--without-git "--prefix=$home/install")
}

configure_if_changed() {
  ruby --disable-gems -e 'exit RUBY_VERSION.to_i >= 3' ||
    die "building needs a host Ruby, 3.0 or later, to regenerate the VM's built-in code" "Put one first on PATH."
  is_stamped configured "${flags[*]}" && return
  rm -f "$home/obj/.configured"
  rm -rf "$home/obj"
  mkdir "$home/obj"
  # The relative path lets ccache share objects between trees.
  step "Configuring" env -C "$home/obj" ../src/configure "${flags[@]}"
  echo "${flags[*]}" >"$home/obj/.configured"
}

# CRuby's make looks for extensions once, and would miss one that a patch adds or removes.
forget_extensions_if_changed() {
  local extensions
  extensions=$(cd "$home/src" && find . -path './ext/*' -name extconf.rb | sort | sha256sum)
  is_stamped extensions "$extensions" && return
  find "$home/obj" \( -name exts.mk -o -name configure-ext.mk \) -delete
  echo "$extensions" >"$home/obj/.extensions"
}

# compile [ARGUMENT OF MAKE...]
# shellcheck disable=SC2120
compile() {
  forget_extensions_if_changed
  cruby_make "$home/obj" -j"$jobs" "$@"
}
