# shellcheck shell=bash
# Sourced by the tools that keep a base's variants in step with the shared patches.
#
# patches/BASE/origins has a line "CHECKSUM NAME" for each variant in that folder: the shared patch as
# it was when the variant was last brought up to date. patches/BASE/left-out names the shared patches
# that the base does without.

# shellcheck source=patches/tool/series.sh
. "$(dirname "${BASH_SOURCE[0]}")/series.sh"

# Of the message and the changed lines. Context is no part of the change.
origin_checksum() { essence "$patches/$1" | sed '/^diff --git /,${/^[ @]/d}' | sha256sum | cut -c1-16; }

# recorded_origin VARIANT: the checksum, or nothing.
recorded_origin() {
  local file=$patches/${1%/*}/origins
  [[ ! -f $file ]] || entries "$file" | awk -v name="${1##*/}" '$2 == name { print $1 }'
}

# is_stale NAME: whether it is a variant whose shared patch has changed since.
is_stale() { [[ $1 == */* && -f $patches/${1##*/} && $(recorded_origin "$1") != "$(origin_checksum "${1##*/}")" ]]; }

is_left_out() { [[ -f $patches/$base/left-out ]] && grep -qxF -- "${1##*/}" < <(entries "$patches/$base/left-out"); }

# write_origins all|new: for the variants in $listed. With `new`, one that has a checksum keeps it.
write_origins() {
  local name checksum
  echo "# Written by the tools: each variant's shared patch, as it was. See docs/bases.md." >"$scratch/origins"
  for name in "${listed[@]}"; do
    [[ $name == "$base"/* && -f $patches/${name##*/} ]] || continue
    checksum=$(recorded_origin "$name")
    [[ -n $checksum && $1 == new ]] || checksum=$(origin_checksum "${name##*/}")
    echo "$checksum ${name##*/}"
  done >>"$scratch/origins"
  mv "$scratch/origins" "$patches/$base/origins"
}

# Stops unless the series in $listed has kept up with the default base's.
check_variants() {
  local name behind=()
  for name in "${listed[@]}"; do
    ! is_stale "$name" || behind+=("${name##*/} has changed since its variant was made")
  done
  while read -r name; do
    [[ " ${listed[*]##*/} " == *" $name "* ]] || is_left_out "$name" || behind+=("$name is neither listed nor left out")
  done < <(entries "$patches/$default_base/series")
  ((${#behind[@]} == 0)) ||
    die "the series of $base is behind the shared patches" "${behind[@]}" "Run \`make rebase BASE=$base\`."
}
