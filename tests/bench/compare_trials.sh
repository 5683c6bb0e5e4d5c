#!/usr/bin/env bash
# compare_trials.sh [TRIALS]: how often compare calls a program worse than itself, and how often it
# finds a fifth more work, while other work comes and goes on every CPU.
set -euo pipefail
program=${PMU_EXPORTER_DAEMON:-$(dirname "$0")/../../build/pmu_exporter}
trials=${1-100}
work=$(mktemp -d)
trap 'kill $(jobs -p); rm -rf "$work"' EXIT
seq 1 999999 | shuf --random-source="$program" >"$work/all"
head -c 1500000 "$work/all" >"$work/same"
head -c 1800000 "$work/all" >"$work/more"

for ((i = 0; i <= $(nproc); i++)); do
  while :; do
    timeout "0.$((RANDOM % 9 + 1))" gzip </dev/urandom >/dev/null || true
    sleep "0.$((RANDOM % 4))"
  done &
done

record() { "$program" record --output "$work/$1.json" -- gzip -c "$work/$2" >/dev/null; }
for ((trial = 0; trial < trials; trial++)); do
  record old same
  for input in same more; do
    record new "$input"
    status=0
    "$program" compare "$work/old.json" "$work/new.json" >/dev/null || status=$?
    echo "with $input work, exit status $status"
  done
done | sort | uniq -c
