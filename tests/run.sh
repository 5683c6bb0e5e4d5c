#!/usr/bin/env bash
# Installs what is missing, builds, and runs the unit and end-to-end tests. Arguments go to ctest.
# Tests that need root, or the folder PMU_EXPORTER_TEST_DATA, skip without it and say so.
set -euo pipefail
cd "$(dirname "$0")/.."
source deploy/packages.sh

install_packages "${BUILD_PACKAGES[@]}" libbenchmark-dev libgmock-dev libgtest-dev prometheus \
  chromium dpdk-dev fonts-dejavu-core nginx-light openssl openvswitch-switch curl xz-utils \
  python3-jsonschema yq
cmake --preset release -DPMU_TESTS=ON -DPMU_WERROR=ON >/dev/null
cmake --build build
ctest --test-dir build --output-on-failure --parallel $((2 * $(nproc))) "$@"
