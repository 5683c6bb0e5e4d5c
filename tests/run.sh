#!/usr/bin/env bash
# run.sh [--all] [CTEST_ARGUMENT...]: installs what is missing, builds, and runs the unit and end-to-end
# tests. Those that need large packages, which labels.cmake names, run only with --all.
# Tests that need root, or the folder PMU_EXPORTER_TEST_DATA, skip without it and say so.
set -euo pipefail
cd "$(dirname "$0")/.."
source deploy/packages.sh

prepare_build apache2-utils curl iproute2 libgmock-dev libgtest-dev openssl xz-utils
if [[ ${1-} == --all ]]; then
  shift
  install_packages chromium dpdk-dev fonts-dejavu-core man-db openvswitch-switch prometheus \
    prometheus-node-exporter python3-jsonschema yq zsh
  deploy/grafana/prepare.sh
  left_out=()
else
  left_out=(--label-exclude .)
fi
configure_release -DPMU_TESTS=ON
cmake --build build
status=0
ctest --test-dir build --output-on-failure --parallel $((2 * $(nproc))) "${left_out[@]}" "$@" || status=$?

if ((${#left_out[@]})); then
  count() { ctest --test-dir build --show-only --label-regex "$1" | sed -n 's/^Total Tests: //p'; }
  cat <<END

Left out, and run by tests/run.sh --all, which installs their packages:
  $(count browser) tests that need Chromium or Node
  $(count dataplane) that need DPDK or Open vSwitch
  $(count prometheus) that need Prometheus or node_exporter
  $(count tools) that need man, zsh or Python's jsonschema
The emulated machines and the packages have scripts of their own: see docs/dev/development.md.
END
fi
exit "$status"
