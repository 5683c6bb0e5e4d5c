#!/usr/bin/env bash
# Follows the guides, or the pages that the arguments name, as root after tests/run.sh. If a VPP
# answers on /run/vpp/stats.sock, the blocks that need one run too.
# shellcheck disable=SC2317  # Other shells call the exported functions.
set -euo pipefail
cd "$(dirname "$0")/../.."
source deploy/packages.sh
install_packages iproute2 linux-perf procps
export checkout=$PWD
(($#)) || set -- docs/guides/*.md

lacking=(kubernetes internet)
[[ -S /run/vpp/stats.sock ]] || lacking+=(vpp)
[[ -d ${PMU_EXPORTER_TEST_DATA-} ]] || lacking+=(tables)

provide_ovs() { deploy/demo_switch.sh start && ln -s "$PWD/build/demo" /run/openvswitch; }
provide_tables() { ln -sfn "$PMU_EXPORTER_TEST_DATA/metrics/intel-perfmon" perfmon; }

# Each page gets a folder, a /run and a network of its own, since guides use the default port and paths.
follow_apart() {
  set -e
  ip link set lo up
  mkdir -p build vpp
  [[ ! -d /run/vpp ]] || mount --bind /run/vpp vpp
  mount -t tmpfs tmpfs /run
  ln -s "$PWD/vpp" /run/vpp
  ln -s "$checkout"/{config,deploy} .
  ln -s "$checkout"/build/{pmu_exporter,pipeline_example} build
  trap 'deploy/demo_switch.sh stop' EXIT
  "$checkout/tests/guides/follow.sh" "$@"
}
export -f follow_apart provide_ovs provide_tables

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
status=0
for page; do
  (cd "$(mktemp -d -p "$work")" &&
    unshare --net --mount bash -c 'follow_apart "$@"' - "$checkout/$page" "${lacking[@]}") || status=1
done
exit "$status"
