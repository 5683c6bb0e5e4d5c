#!/usr/bin/env bash
# `cmake --install` and the Debian package, each used away from the checkout.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/deploy/common.sh
install_packages curl pkgconf
deploy/debian/build.sh >/dev/null

prefix=$work/prefix
cmake --install build --prefix "$prefix" >/dev/null
expect_status ok env -C / "$prefix/bin/pmu_exporter"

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

# The package goes on a bare system, so a dependency that it forgot to name is missed.
root=$work/root
tests/deploy/base.sh
mkdir "$root" && tar -xf build/base.tar -C "$root"
cp build/pmu-exporter_*.deb "$root/package.deb"
in_root=(unshare --mount sh -c "mount --rbind /proc $root/proc && mount --rbind /sys $root/sys && exec chroot $root \"\$@\"" -)
"${in_root[@]}" sh -c 'apt-get update -qq && apt-get install -qq -y /package.deb' >/dev/null
[[ -L $root/etc/systemd/system/multi-user.target.wants/pmu_exporter.service ]] || fail "the unit is not enabled"
grep -q ^pmu-exporter: "$root/etc/passwd" || fail "the unit's user is missing"
echo "window: 33s" >>"$root/etc/pmu_exporter/exporter.yaml"
"${in_root[@]}" dpkg -i /package.deb >/dev/null
expect_status ok "${in_root[@]}" pmu_exporter --config.file /etc/pmu_exporter/exporter.yaml
grep -q 'pmu_window_seconds 33' "$work/metrics" || fail "an upgrade lost an edit"
"${in_root[@]}" dpkg --purge pmu-exporter >/dev/null
[[ ! -e $root/etc/pmu_exporter ]] || fail "a purge left the configuration"
