#!/usr/bin/env bash
# A plain `cmake` build against the system's libraries and without clang, installed and used away from the checkout.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/deploy/common.sh
install_packages curl pkgconf
deploy/sources.sh civetweb

cmake -G Ninja -B build-plain -DBPF_CLANG= -DPMU_WERROR=ON >/dev/null 2>"$work/log"
grep -q 'Without clang' "$work/log" || fail "cmake does not say what the build lacks"
cmake --build build-plain >"$work/log" || fail "$(tail -30 "$work/log")"
prefix=$work/prefix
cmake --install build-plain --prefix "$prefix" >/dev/null
[[ -s $prefix/share/man/man1/pmu_exporter.1 ]] || fail "the man page is not installed"
second=$(free_port)
expect_status ok env -C / "$prefix/bin/pmu_exporter" --web.listen-address "127.0.0.2:$second"
eventually curl -fsS -o /dev/null "http://127.0.0.2:$second/metrics"

echo "targets: {t: {cgroups: /, bundles: scheduler}}" >"$work/cgroups.yaml"
expect_status ok "$prefix/bin/pmu_exporter" --config.file "$work/cgroups.yaml"
eventually grep -q 'method=events.*built without clang' "$work/log"

# The probe, by pkg-config, by its CMake package, and compiled out.
example=$PWD/pmu/probe/example/pipeline.c
read -ra flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs pmuprobe)
cc "$example" "${flags[@]}" -o "$work/by-pkg-config"
LD_LIBRARY_PATH=$prefix/lib "$prefix/bin/pmu_exporter" stat --bundle page-faults -- "$work/by-pkg-config" 3 >"$work/table"
grep -Eq 'lookup +3 +768' "$work/table" || fail "no regions in: $(<"$work/table")"
cc -DPMU_PROBE_DISABLE -I"$prefix/include" "$example" -o "$work/without" && "$work/without" 1
cat >"$work/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.22)
project(user C)
find_package(pmuprobe REQUIRED)
add_executable(user $example)
target_link_libraries(user pmuprobe::pmuprobe)
END
cmake -G Ninja -S "$work" -B "$work/user" -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
cmake --build "$work/user" >/dev/null
"$work/user/user" 1
[[ $(readelf -d "$prefix/lib/libpmuprobe.so" | grep -c NEEDED) == 1 ]] || fail "the probe needs more than libc"
