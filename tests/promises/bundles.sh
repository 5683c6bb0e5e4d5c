# shellcheck shell=bash
# Sourced by names.sh and run.sh.

# cpu_names PROGRAM: the models of its catalog, which it lists when it is asked for an unknown one.
cpu_names() {
  { "$1" check --cpu '?' 2>&1 || true; } | head -1 | sed 's/.*; use //' | grep -oE '[a-z0-9-]+' | grep -vx or
}

# bundle_names PROGRAM [FILE...]: the counters and metrics that the built-in bundles, or these
# files, have on any CPU.
bundle_names() {
  local program=$1 cpu
  shift
  for cpu in $(cpu_names "$program"); do "$program" show bundle --cpu "$cpu" --json "$@"; done |
    jq -r '.[] | "bundle \(.name) " + ((.scopes[] | "scope \(.)"), (.counters[] | "counter \(.name)"),
      (.metrics[] | "metric \(.name) \(.label) \(.label_value)" | sub(" +$"; "")))'
}
