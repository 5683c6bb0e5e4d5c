#!/usr/bin/env bash
# Extracts Debian's arm64 libraries into build-arm64/sysroot, to build against. Arguments name more
# packages. The file `versions` there lists each package that it holds.
set -euo pipefail
cd "$(dirname "$0")/../.."
source deploy/packages.sh
install_packages g++-aarch64-linux-gnu mmdebstrap

sysroot=$PWD/build-arm64/sysroot
mapfile -t packages < <(linked_packages)
packages+=("$@")
# A day-old tree is made again, so that a release has Debian's latest fixes.
if [[ -n $(find "$sysroot/versions" -mtime -1 2>/dev/null) ]] &&
  ! printf '%s\n' "${packages[@]}" | grep -qFxv -f <(cut -f1 "$sysroot/versions"); then
  exit 0
fi

rm -rf "$sysroot"
mkdir -p "$sysroot"
# shellcheck disable=SC2016
mmdebstrap --quiet --mode=chrootless --variant=extract --architectures=arm64 --include="${packages[*]}" \
  --extract-hook='for deb in "$1"/var/cache/apt/archives/*.deb; do dpkg-deb --show "$deb"; done >"$1/versions.new"' \
  "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$sysroot"

# An absolute link would lead the linker to this machine's libraries.
find "$sysroot" -type l -lname '/*' -path '*/lib/aarch64-linux-gnu/*' | while read -r link; do
  ln -sfnr "$sysroot$(readlink "$link")" "$link"
done
mv "$sysroot"/versions{.new,}
