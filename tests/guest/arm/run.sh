#!/usr/bin/env bash
# Builds the program that is released for arm64, and tests it on the hardware PMU of an emulated Neoverse N1.
# An argument selects tests, as for --gtest_filter. Without one, it leaves the long tests of the kernel's
# common code to the x86 guest, which emulates faster.
set -euo pipefail
cd "$(dirname "$0")/../../.."
source deploy/packages.sh
source tests/guest/arm/machine.sh

install_packages cpio qemu-system-arm
deploy/sources.sh
deploy/static/sysroot.sh busybox-static libgmock-dev libgtest-dev linux-image-cloud-arm64 linux-perf systemd
cmake --preset arm64 -DPMU_GUEST_TESTS=ON -DPMU_WERROR=ON >/dev/null
cmake --build build-arm64

new_root build-arm64/root
if [[ -n ${PMU_EXPORTER_TEST_DATA-} ]]; then
  cp -r "$PMU_EXPORTER_TEST_DATA/metrics/linux-pmu-events/arm64" build-arm64/root/pmu-events
fi
boot_arm build-arm64/root 2 "GTEST_FILTER=${1--ManyCpus.*:CpuTime.*:LostTurns.*:Rotation.*}"
(($# == 0)) || exit 0
boot_arm build-arm64/root 64 "GTEST_FILTER=ManyCpus.*"
