# shellcheck shell=bash
# Sourced by the tools that keep a base's variants in step with the shared patches.
#
# patches/BASE/origins has a line "MESSAGE-CHANGE NAME" for each variant in that folder: checksums of the
# shared patch as it was when the variant was last brought up to date.
# patches/BASE/left-out names the shared patches that the base does without.

# shellcheck source=patches/tool/series.sh
. "$(dirname "${BASH_SOURCE[0]}")/series.sh"

message_checksum() { sed '/^diff --git /,$d' "$patches/$1" | sha256sum | cut -c1-8; }

# Of the changed lines and their places: in which function, and how far apart. The context's text is no part of it.
change_checksum() {
  sed -nE '/^diff --git /,${/^index /d; s/^@@ [^@]+@@/@@/; s/^ .*//; p}' "$patches/$1" | sha256sum | cut -c1-16
}

origin_checksum() { echo "$(message_checksum "$1")-$(change_checksum "$1")"; }

# recorded_origin VARIANT: the checksum, or nothing.
recorded_origin() {
  local file=$patches/${1%/*}/origins
  [[ ! -f $file ]] || entries "$file" | awk -v name="${1##*/}" '$2 == name { print $1 }'
}

# is_stale NAME: whether it is a variant whose shared patch has changed since.
is_stale() { [[ $1 == */* && -f $patches/${1##*/} && $(recorded_origin "$1") != "$(origin_checksum "${1##*/}")" ]]; }

# has_own_message VARIANT: whether it had another message than its shared patch.
has_own_message() { [[ $(recorded_origin "$1") != "$(message_checksum "$1")"-* ]]; }

is_shared() { grep -qxF -- "${1##*/}" < <(entries "$patches/$default_base/series"); }

is_left_out() { [[ -f $patches/$base/left-out ]] && grep -qxF -- "${1##*/}" < <(entries "$patches/$base/left-out"); }

# write_origins all|new: for the variants in $listed. With `new`, one that has a checksum keeps it.
write_origins() {
  local name checksum
  echo "# Written by the tools: each variant's shared patch, as it was. See docs/bases.md." >"$scratch/origins"
  for name in "${listed[@]}"; do
    [[ $name == "$base"/* ]] || continue
    checksum=$(recorded_origin "$name")
    if [[ -z $checksum || $1 == all ]]; then
      [[ -f $patches/${name##*/} ]] || continue
      checksum=$(origin_checksum "${name##*/}")
    fi
    echo "$checksum ${name##*/}"
  done >>"$scratch/origins"
  mv "$scratch/origins" "$patches/$base/origins"
}

# Stops unless the series in $listed has kept up with the default base's.
check_variants() {
  local name behind=()
  for name in "${listed[@]}"; do
    ! is_stale "$name" || behind+=("${name##*/} has changed since its variant was made")
    ! is_left_out "$name" || behind+=("${name##*/} is both listed and left out")
    [[ $name == */* && -z $(recorded_origin "$name") ]] || is_shared "$name" ||
      behind+=("${name##*/} is no longer in the series of $default_base")
  done
  [[ ! -f $patches/$base/left-out ]] || while read -r name; do
    is_shared "$name" || die "patches/$base/left-out names $name, which is no shared patch" "Remove the line."
  done < <(entries "$patches/$base/left-out")
  while read -r name; do
    [[ " ${listed[*]##*/} " == *" $name "* ]] || is_left_out "$name" || behind+=("$name is neither listed nor left out")
  done < <(entries "$patches/$default_base/series")
  ((${#behind[@]} == 0)) ||
    die "the series of $base is behind the shared patches" "${behind[@]}" "Run \`make rebase BASE=$base\`."
}
