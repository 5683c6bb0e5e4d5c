#!/usr/bin/env bash
# names.sh PROGRAM RELEASE PIPELINE: prints, one to a line, what users can have built on in a
# pmu_exporter. RELEASE is a folder like 9a272ac here, and PIPELINE the probe's example. Needs root.
set -euo pipefail
program=$(realpath "$1") release=$(realpath "$2") pipeline=$(realpath "$3")
cd "$(dirname "$0")/../.."
source tests/deploy/common.sh
source tests/promises/bundles.sh

# Each flag and subcommand, below the subcommand that the arguments name. A long flag is listed by itself
# too, so that it can gain a short form.
commands() {
  local help name
  help=$("$program" "$@" --help)
  grep -oE '^  (-[a-z],)?--[a-z.-]+' <<<"$help" | sed -E 's/^ *-[a-z],(.*)/&\n\1/' | sed "s/^ */command $* /"
  sed '1,/^Subcommands:/d' <<<"$help" | sed -n 's/^  \([a-z-]\+\) .*/\1/p' | while read -r name; do
    commands "$@" "$name"
  done
}

# Each key of the JSON on standard input, with its path.
json_keys() {
  jq -r --arg of "$1" 'paths | select(last | strings) | "json \($of) " + (map(strings // "[]") | join("."))'
}

catalog() {
  local cpu
  for cpu in $(cpu_names "$program"); do
    echo "cpu $cpu"
    "$program" show event --cpu "$cpu" --json | jq -r '.[] | "event \(.name)"'
  done
  bundle_names "$program"
  "$program" show bundle --cpu skylake-sp --json | json_keys bundle
  "$program" show event --cpu skylake-sp --json | json_keys event
  "$program" show source --json | json_keys source
}

# A sysfs with two kinds of core and an uncore unit, all of which are the kernel's software PMU.
make_sysfs() {
  local devices=$work/sys/bus/event_source/devices
  mkdir -p "$devices"/{cpu_core,cpu_atom,uncore_test/format}
  ln -s /sys/devices /sys/fs "$work/sys"
  echo 1 | tee "$devices"/{cpu_core,cpu_atom,uncore_test}/type "$devices/cpu_atom/cpus" >/dev/null
  echo 0 | tee "$devices/cpu_core/cpus" "$devices/uncore_test/cpumask" >/dev/null
  echo config:0-7 >"$devices/uncore_test/format/event"
}

# An empty cgroup with the path of a pod's container.
make_cgroup() {
  local root
  for root in /sys/fs/cgroup{/perf_event,/unified,}; do [[ ! -e $root/cgroup.procs ]] || break; done
  cgroup=$root/pmu-promises-$$
  trap 'clean_up; find "$cgroup" -depth -type d -delete' EXIT
  mkdir -p "$cgroup/pod$(printf %032d 1)/$(printf %064d 2).scope"
}

has_every_scope() {
  curl -fsS -o "$work/metrics" "$url/metrics" &&
    (($(grep -oE '^pmu_(region_per_call|cgroup_short|thread_short|target_per_packet)' "$work/metrics" | sort -u | wc -l) == 4)) &&
    { ! grep -q '^  processes:' "$work/exporter.yaml" || grep -q '^pmu_process_short' "$work/metrics"; }
}

daemon() {
  local route command
  make_sysfs
  make_cgroup
  cp -r "$release"/{exporter.yaml,bundles} "$work"
  url=http://127.0.0.1:$(free_port)
  "$program" --config.file "$work/exporter.yaml" --path.sysfs "$work/sys" \
    --web.listen-address "${url#http://}" --control.socket "$work/control.sock" 2>"$work/log" &
  servers+=($!)
  PMU_PROBE_SOCKET=$work/probe.sock nice "$pipeline" &
  servers+=($!)
  echo $! >"$work/pipeline.pid"
  eventually has_every_scope

  for route in / /metrics /api/v1/status /-/healthy /-/ready; do
    curl -fsS -o /dev/null "$url$route" && echo "route $route"
  done
  sed -n 's/^# TYPE /family /p' "$work/metrics"
  # Each label of each family, and then the values that the configuration alone decides.
  awk -F '[{,]' '/^pmu_.*\{/ { for (i = 2; i <= NF; i++) print "label", $1, substr($i, 1, index($i, "=") - 1) }' "$work/metrics"
  grep -E '^pmu_(window_seconds|[a-z]+_(short|long|labelled|per_packet|per_call|unit_constant))\b' "$work/metrics" |
    sed -E 's/^([a-z_]+)(\{.*side="([a-z]+)".*\}|\{.*\})? /value \1 \3 /'
  curl -fsS "$url/api/v1/status" | json_keys status
  for command in "show statistics" "show active-bundle" reset stop start reload; do
    # shellcheck disable=SC2086
    "$program" $command --control.socket "$work/control.sock" --json | jq -r --arg of "$command" 'keys[] | "json \($of) \(.)"'
  done
  "$program" stat --json --bundle page-faults -- true | jq -r 'keys[] | "json stat \(.)"'
}

{
  commands
  commands own-folder # --help does not list it.
  catalog
  daemon
} >"$work/names"
tr -s ' ' <"$work/names" | LC_ALL=C sort -u
