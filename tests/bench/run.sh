#!/usr/bin/env bash
# Builds and runs the benchmarks, in about twenty-five minutes. It needs root and two CPUs. Arguments
# choose among: node interrupts idle threads growth prometheus reloads discovery samples
# clients passwords descriptors switches syscalls interruptions pods many-cgroups many-threads.
set -euo pipefail
cd "$(dirname "$0")/../.."
source deploy/packages.sh

install_packages "${BUILD_PACKAGES[@]}" libbenchmark-dev libgmock-dev libgtest-dev prometheus \
  prometheus-node-exporter apache2-utils
deploy/sources.sh
cmake --preset release -DPMU_STATIC=ON -DPMU_TESTS=ON >/dev/null
cmake --build build --target daemon_bench probe_bench sampling_bench workloads_bench writer_bench
if (($# == 0)); then
  build/writer_bench
  build/probe_bench
  as_root build/sampling_bench
  as_root tests/bench/compare_trials.sh
fi
as_root build/daemon_bench "$@"
as_root build/workloads_bench "$@"
