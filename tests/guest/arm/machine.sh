# shellcheck shell=bash disable=SC2034
# Sourced. The emulated Neoverse N1.
source tests/guest/boot.sh

triplet=aarch64-linux-gnu
system=build-arm64/sysroot
libraries=$system
programs=build-arm64

# add_systemd ROOT PACKAGE: systemd, the files of our Debian package, and a unit that tests them.
add_systemd() {
  local root=$1 units=$1/etc/systemd/system program target
  for program in systemd systemd-executor; do
    program=$(find "$system"/{usr/,}lib/systemd -maxdepth 1 -type f -name "$program" -print -quit 2>/dev/null) || true
    [[ -z $program ]] || add_program "$root" "$program" "/usr/lib/systemd/${program##*/}"
  done
  add_program "$root" "$(find "$system" -path '*/bin/systemctl' -print -quit)" /usr/bin/systemctl
  rm "$root/bin/pmu_exporter"
  dpkg-deb --extract "$2" "$root"
  install tests/guest/arm/systemd.sh "$root"
  mkdir -p "$units/pmu_exporter.service.d" "$root"/{home/ann,var/tmp}
  mv "$root/usr/lib/systemd/system/pmu_exporter.service" "$units"
  # There is no journal here.
  printf '[Service]\nStandardOutput=append:/run/exporter.log\n' >"$units/pmu_exporter.service.d/log.conf"
  echo pmu-exporter:x:900:900::/:/bin/false >"$root/etc/passwd"
  echo pmu-exporter:x:900: >"$root/etc/group"
  echo ID=debian >"$root/etc/os-release"
  for target in sysinit basic; do printf '[Unit]\nDefaultDependencies=no\n' >"$units/$target.target"; done
  printf '[Service]\nExecStartPre=/bin/busybox --install -s /bin\nExecStart=/systemd.sh\n' >"$units/test.service"
}

# boot_arm ROOT CPUS KERNEL_ARGUMENTS
boot_arm() {
  boot "$1" "console=ttyAMA0 $3" qemu-system-aarch64 -M virt,gic-version=3 -cpu neoverse-n1 -smp "$2"
}
