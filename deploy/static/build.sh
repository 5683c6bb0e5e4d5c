#!/usr/bin/env bash
# build.sh [arm64]: installs what is missing, and builds the static pmu_exporter with its NOTICES and
# all else that is installed. They go into build/, or with the argument into build-arm64/.
set -euo pipefail
cd "$(dirname "$0")/../.."

deploy/sources.sh
if [[ ${1-} == arm64 ]]; then
  deploy/static/sysroot.sh
  cmake --preset arm64 >/dev/null
  cmake --build build-arm64 --target installed
  deploy/static/notices.sh build-arm64/sysroot >build-arm64/NOTICES
else
  cmake --preset release -DPMU_STATIC=ON >/dev/null
  cmake --build build --target installed
  deploy/static/notices.sh >build/NOTICES
fi
