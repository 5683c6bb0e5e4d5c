#!/usr/bin/env bash
# Extracts Debian's arm64 kernel, tools and libraries into a folder, to build against and to boot.
set -euo pipefail
sysroot=$1
# shellcheck source=deploy/packages.sh
source "$(dirname "$0")/../../deploy/packages.sh"

packages=(linux-image-cloud-arm64 busybox-static linux-perf systemd libc6-dev libgmock-dev libgtest-dev
  "libstdc++-$(aarch64-linux-gnu-g++ -dumpversion)-dev")
for package in "${BUILD_PACKAGES[@]}"; do
  [[ $package != *-dev ]] || packages+=("$package")
done
[[ $(cat "$sysroot/.packages" 2>/dev/null) != "${packages[*]}" ]] || exit 0

rm -rf "$sysroot"
mkdir -p "$sysroot"
mmdebstrap --quiet --mode=chrootless --variant=extract --architectures=arm64 \
  --include="${packages[*]}" "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$sysroot"

# An absolute link would lead the linker to this machine's libraries.
find "$sysroot" -type l -lname '/*' -path '*/lib/aarch64-linux-gnu/*' | while read -r link; do
  ln -sfnr "$sysroot$(readlink "$link")" "$link"
done
echo "${packages[*]}" >"$sysroot/.packages"
