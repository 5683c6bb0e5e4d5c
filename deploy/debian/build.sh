#!/usr/bin/env bash
# Installs what is missing, and builds build/pmu-exporter_*.deb.
set -euo pipefail
cd "$(dirname "$0")/../.."
source deploy/packages.sh

install_packages "${BUILD_PACKAGES[@]}" dpkg-dev file
cmake --preset release >/dev/null
cmake --build build --target pmu_exporter pmuprobe pmuprobe_static
(cd build && cpack)
