#!/usr/bin/env bash
# Installs what is missing, builds, and runs the unit and end-to-end tests. Arguments go to ctest.
# Tests that need root, or the folder PMU_EXPORTER_TEST_DATA, skip without it and say so.
set -euo pipefail
cd "$(dirname "$0")/.."
source deploy/packages.sh

install_packages "${BUILD_PACKAGES[@]}" libbenchmark-dev libgmock-dev libgtest-dev prometheus \
  chromium dpdk-dev fonts-dejavu-core openssl openvswitch-switch curl xz-utils apache2-utils \
  prometheus-node-exporter python3-jsonschema yq iproute2 man-db zsh
deploy/sources.sh
cmake --preset release -DPMU_STATIC=ON -DPMU_TESTS=ON -DPMU_WERROR=ON >/dev/null
cmake --build build
ctest --test-dir build --output-on-failure --parallel $((2 * $(nproc))) "$@"
