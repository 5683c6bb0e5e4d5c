#!/usr/bin/env bash
# Builds and runs the benchmarks.
set -euo pipefail
cd "$(dirname "$0")/../.."
source deploy/packages.sh

install_packages "${BUILD_PACKAGES[@]}" libbenchmark-dev libgmock-dev libgtest-dev
cmake --preset release -DPMU_TESTS=ON >/dev/null
cmake --build build --target writer_bench
build/writer_bench
