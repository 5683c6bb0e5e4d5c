#!/usr/bin/env bash
# Builds Debian 12's QEMU with pmu.c, and unpacks the kernels of Debian 12 and 13 with their perf, all into
# build-x86-guest/. It does only what is missing.
set -euo pipefail
cd "$(dirname "$0")/../../.."
source deploy/packages.sh
install_packages cpio dpkg-dev gcc libfdt-dev libglib2.0-dev libpixman-1-dev meson mmdebstrap ninja-build python3 \
  qemu-system-data seabios

pmu=$PWD/tests/guest/x86/pmu.c
mkdir -p build-x86-guest
cd build-x86-guest
exec {lock}<. && flock "$lock"

if [[ ! -f qemu-build/build.ninja ]]; then
  rm -rf qemu qemu-build
  mkdir qemu-build
  fetch_sources qemu
  if ! grep -q '^7\.2\.' qemu/VERSION; then
    echo "pmu.c is written for QEMU 7.2, which Debian 12 has. This system has $(cat qemu/VERSION)." >&2
    exit 1
  fi
  echo CONFIG_Q35=y >qemu/configs/devices/x86_64-softmmu/pmu.mak
  echo "i386_softmmu_ss.add(files('pmu.c'))" >>qemu/target/i386/tcg/sysemu/meson.build
  cp "$pmu" qemu/target/i386/tcg/sysemu/
  (cd qemu-build && ../qemu/configure --target-list=x86_64-softmmu --without-default-features --without-default-devices \
    --with-devices-x86_64=pmu --enable-tcg --disable-debug-info --disable-werror --disable-install-blobs \
    --with-git-submodules=ignore --extra-cflags=-O1 \
    --extra-ldflags="-Wl$(sed -n 's/^WRAP(\(\w*\),.*/,--wrap=\1/p' "$pmu" | tr -d '\n')" >configure.log)
fi
install --compare --mode 644 "$pmu" qemu/target/i386/tcg/sysemu/
ninja -C qemu-build qemu-system-x86_64 >qemu.log || { tail -30 qemu.log && exit 1; }

for codename in bookworm trixie; do
  [[ ! -d $codename ]] || continue
  rm -rf "$codename.new"
  mmdebstrap --quiet --mode=chrootless --variant=extract --architectures=amd64 \
    --include=busybox-static,linux-image-cloud-amd64,linux-perf "$codename" "$codename.new"
  mv "$codename.new" "$codename"
done
