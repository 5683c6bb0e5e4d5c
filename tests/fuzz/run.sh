#!/usr/bin/env bash
# tests/fuzz/run.sh [SECONDS [PARSER...]]: fuzzes each parser for so long, under ASan and UBSan.
# An input that fails is left in build-fuzz/.
set -euo pipefail
cd "$(dirname "$0")/../.."
source deploy/packages.sh

install_packages "${BUILD_PACKAGES[@]}" clang libclang-rt-dev libbenchmark-dev libgmock-dev libgtest-dev
cmake --preset fuzz >/dev/null
cmake --build build-fuzz --target fuzzer
seconds=${1-60}
parsers=("${@:2}")
((${#parsers[@]})) || mapfile -t parsers < <(build-fuzz/fuzzer)
for parser in "${parsers[@]}"; do
  corpus=build-fuzz/corpus/$parser
  mkdir -p "$corpus"
  PMU_FUZZ=$parser PMU_FUZZ_SEEDS=$corpus build-fuzz/fuzzer "$corpus" -max_total_time="$seconds" -timeout=10 \
    -artifact_prefix="build-fuzz/$parser-" &>"$corpus.log" || {
    tail -40 "$corpus.log"
    exit 1
  }
  echo "$parser: $(tail -1 "$corpus.log")"
done
