#!/usr/bin/env bash
# The two promises: what was written against a release still works with build/pmu_exporter. Each
# folder here is named for a released commit, whose files are taken from git. As root, after
# tests/run.sh.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/deploy/common.sh
source tests/promises/bundles.sh
install_packages curl git jq
program=$PWD/build/pmu_exporter

# expect_all WHAT RECORDED ACTUAL: each line of the first file is in the second.
expect_all() {
  local missing
  [[ -s $2 ]] || fail "nothing is recorded for $1"
  missing=$(grep -Fxv -f "$3" "$2") || return 0
  fail "$commit had these $1, and they are gone:"$'\n'"$missing"
}

# expect_regions PROGRAM: `stat` gives the example's three regions their exact calls and packets.
expect_regions() {
  local found
  found=$(LD_LIBRARY_PATH=build "$program" stat --json --bundle page-faults -- "$1" 3 |
    jq -r '[.targets[1].bundles[0].tables[0].rows[] | "\(.labels.code_region) \(.calls) \(.packets)"] | sort | join(", ")')
  [[ $found == "encrypt 3 576, lookup 3 768, parse 3 768" ]] || fail "$1 gave: $found"
}

for release in tests/promises/*/; do
  commit=$(basename "$release")
  old=$work/$commit
  mkdir "$old"
  git archive "$commit" config deploy pmu/probe | tar -x -C "$old" || fail "this needs the history back to $commit"

  # An old program with today's library, and old source, are counted. A program with the old probe
  # linked in runs unharmed, and is told to link again.
  example=$old/pmu/probe/example/pipeline.c
  cc -O2 -D_GNU_SOURCE= -pthread -I"$old" -I"$old/pmu/probe" -w "$example" "$old"/pmu/probe/*.c -o "$old/static"
  cc -I"$old/pmu/probe" "$example" -Lbuild -l:libpmuprobe.so.1 -o "$old/pipeline"
  cc -Wall -Werror -Ipmu/probe "$example" -Lbuild -lpmuprobe -o "$old/recompiled"
  for name in pipeline recompiled; do expect_regions "$old/$name"; done
  "$program" stat --bundle page-faults -- "$old/static" 3 >"$old/table"
  grep -q 'no_match.*Link the program again' "$old/table" || fail "the old probe gave: $(<"$old/table")"

  LD_LIBRARY_PATH=$PWD/build tests/promises/names.sh "$program" "$release" "$old/pipeline" >"$old/names"
  expect_all names "$release/names.txt" "$old/names"

  # Users' copies of the old bundles open whole, and the old configurations open with them.
  grep '^bundle ' "$release/names.txt" >"$old/recorded"
  bundle_names "$program" "$old"/config/bundles/*.yaml >"$old/names"
  expect_all "counters and metrics in its bundle files" "$old/recorded" "$old/names"
  ln -s "$old/config/bundles" "$old/deploy/debian/etc/pmu_exporter"
  for file in "$old"/{config,deploy/compose,deploy/debian/etc/pmu_exporter}/exporter.yaml "$old"/config/examples/*.yaml; do
    "$program" check --cpu skylake-sp --strict --config.file "$file" >"$old/check" 2>&1 || fail "$file: $(<"$old/check")"
  done
  echo "$commit: $(wc -l <"$release/names.txt") names, its files and its programs work"
done
