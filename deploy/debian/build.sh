#!/usr/bin/env bash
# Makes this machine's part of a release, and copies its package to build/pmu-exporter_*.deb.
set -euo pipefail
cd "$(dirname "$0")/../.."

deploy/release.sh "$(dpkg --print-architecture)"
rm -f build/pmu-exporter_*.deb
cp dist/pmu-exporter_*.deb build
