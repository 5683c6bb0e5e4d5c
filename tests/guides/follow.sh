#!/usr/bin/env bash
# follow.sh PAGE [NEED...]: pastes the page's `sh` blocks into one shell, in the current folder.
#
# A block fails if one of its commands does, or if its output lacks a line of the `text` block that
# follows it. Numbers and spacing may differ, and "..." stands for anything. A comment on the line
# before a block changes that:
#
#   <!-- fails -->         The block must fail.
#   <!-- needs: NAME -->   The block is left out if NAME is among the arguments. Otherwise the
#                          function provide_NAME runs first, if the caller has exported one.
#   <!-- needs: pmu -->    The block may also fail with the status no_pmu or wrong_cpu.
#   <!-- varies -->        Before a `text` block: its lines depend on the machine.
set -Euo pipefail
page=$1
shift
lacking=" $* "
blocks=$(mktemp -d)
trap 'jobs -p | xargs -r kill 2>/dev/null; rm -rf "$blocks"' EXIT

# The files of a block are named for the line on which it starts.
awk -v folder="$blocks" '
  /^```/ && is_inside { is_inside = 0; file = ""; next }
  is_inside { if (file) print >file; next }
  /^```sh$/ { name = sprintf("%s/%04d", folder, NR); file = name ".sh"; print previous >(name ".comment") }
  /^```text$/ && previous != "<!-- varies -->" { file = name ".shown" }
  /^```/ { is_inside = 1 }
  { previous = $0 }' "$page"

shape_of() { sed -E 's/-?[0-9]+(\.[0-9]+)?(e[-+][0-9]+)?[pnumkMG]?\b/0/g; s/\s+/ /g; s/^ | $//g' "$1"; }

# It runs in a subshell, since its process substitution would change the $! that the next block uses.
has_shown_lines() (
  local block=$1 pattern
  [[ -e $block.shown ]] || return 0
  shape_of "$block.printed" >"$block.shape"
  while read -r pattern; do
    grep -qx -- "$pattern" "$block.shape" || { echo "No line matches: $pattern" && return 1; }
  done < <(shape_of "$block.shown" | sed -E '/^$/d; s/[][\.*^$]/\\&/g; s/ ?(\\\.){3} ?/.*/g')
)

passes() {
  local block=$1 comment=$2 status=$3
  if [[ $comment == "<!-- fails -->" ]]; then
    ((status != 0)) || return 1
  elif ((status != 0)); then
    [[ $comment == "<!-- needs: pmu -->" ]] && grep -qE 'no_pmu|wrong_cpu' "$block.printed"
    return
  fi
  has_shown_lines "$block"
}

# The blocks run in this shell, so its own variables have names that no guide uses.
for guide_script in "$blocks"/*.sh; do
  guide_block=${guide_script%.sh}
  guide_place=$page:$((10#${guide_block##*/}))
  guide_comment=$(<"$guide_block.comment")
  if [[ $guide_comment =~ ^\<!--\ needs:\ ([a-z]+) ]]; then
    guide_need=${BASH_REMATCH[1]}
    [[ $lacking != *" $guide_need "* ]] || { echo "$guide_place cannot run without $guide_need" && continue; }
    ! declare -F "provide_$guide_need" >/dev/null || "provide_$guide_need" || exit 1
  fi
  guide_status=0
  trap 'guide_status=1' ERR
  # shellcheck source=/dev/null
  source "$guide_script" &>"$guide_block.printed" </dev/null
  trap - ERR
  cat "$guide_block.printed"
  passes "$guide_block" "$guide_comment" "$guide_status" || { echo "[  FAILED  ] $guide_place (0 ms)" && exit 1; }
  echo "[       OK ] $guide_place"
done
