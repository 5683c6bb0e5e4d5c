# shellcheck shell=bash
# Sourced. Puts together a root file system from $sysroot, and boots it in the emulated guest.

sysroot=build-arm64/sysroot

# add_program ROOT FILE PATH: copies a program in, with the libraries that it needs.
add_program() {
  local root=$1 file=$2 path=$3 library found
  [[ ! -e $root$path ]] || return 0
  install -D "$file" "$root$path"
  for library in $(readelf -d "$file" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
    found=$(find "$sysroot"/{usr/,}lib/aarch64-linux-gnu -name "$library" -print -quit 2>/dev/null) || true
    add_program "$root" "$found" "/lib/$library"
  done
}

# new_root ROOT: a shell, the exporter, the tests, and Linux's Arm tables if the test data is there.
new_root() {
  rm -rf "$1"
  mkdir -p "$1"/{dev,proc,run,sys,tmp}
  add_program "$1" "$(find "$sysroot" -path '*/bin/busybox' -print -quit)" /bin/busybox
  add_program "$1" "$sysroot/usr/bin/perf" /bin/perf
  local program
  for program in pmu_exporter guest_tests probe_subject; do
    add_program "$1" "build-arm64/$program" "/bin/$program"
  done
  install tests/guest/init.sh "$1/init"
  if [[ -n ${PMU_EXPORTER_TEST_DATA-} ]]; then
    cp -r "$PMU_EXPORTER_TEST_DATA/metrics/linux-pmu-events/arm64" "$1/pmu-events"
  fi
}

# add_systemd ROOT PACKAGE: systemd, the files of our Debian package, and a unit that tests them.
add_systemd() {
  local root=$1 units=$1/etc/systemd/system program target
  for program in systemd systemd-executor; do
    program=$(find "$sysroot"/{usr/,}lib/systemd -maxdepth 1 -type f -name "$program" -print -quit 2>/dev/null) || true
    [[ -z $program ]] || add_program "$root" "$program" "/usr/lib/systemd/${program##*/}"
  done
  add_program "$root" "$(find "$sysroot" -path '*/bin/systemctl' -print -quit)" /usr/bin/systemctl
  rm "$root/bin/pmu_exporter"
  dpkg-deb --extract "$2" "$root"
  install tests/guest/systemd.sh "$root"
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

# boot ROOT CPUS KERNEL_ARGUMENTS: fails unless the guest prints "guest: passed".
boot() {
  local root=$1 cpus=$2 arguments=$3
  (cd "$root" && find . | cpio --quiet --owner 0:0 -o -H newc) >"$root.cpio"
  # Instructions are counted only with -icount. The time limit is long because in CI the guest gets
  # only the CPU time that other tests leave.
  timeout 1500 qemu-system-aarch64 -accel tcg -M virt,gic-version=3 -cpu neoverse-n1 -smp "$cpus" \
    -m 2G -icount shift=0,sleep=off -nographic -nic none -no-reboot \
    -kernel "$(find "$sysroot/boot" -name 'vmlinuz-*' -print -quit)" -initrd "$root.cpio" \
    -append "console=ttyAMA0 quiet panic=-1 $arguments" </dev/null | tr -d '\r' | tee "$root.log"
  grep -q 'guest: passed$' "$root.log"
}
