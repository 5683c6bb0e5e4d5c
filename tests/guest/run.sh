#!/usr/bin/env bash
# Builds build-arm64/pmu_exporter, and tests it on the hardware PMU of an emulated Neoverse N1.
# An argument selects tests, as for --gtest_filter.
set -euo pipefail
cd "$(dirname "$0")/../.."
source deploy/packages.sh
source tests/guest/boot.sh

install_packages cmake cpio g++-aarch64-linux-gnu mmdebstrap ninja-build qemu-system-arm
tests/guest/sysroot.sh "$sysroot"
cmake --preset arm64 >/dev/null
cmake --build build-arm64

new_root build-arm64/root
boot build-arm64/root 2 "GTEST_FILTER=${1--ManyCpus.*}"
(($# == 0)) || exit 0
boot build-arm64/root 64 "GTEST_FILTER=ManyCpus.*"
add_systemd build-arm64/root
boot build-arm64/root 2 "rdinit=/usr/lib/systemd/systemd systemd.unit=test.service systemd.default_standard_output=tty"
