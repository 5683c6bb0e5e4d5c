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

# new_root ROOT: a shell, the exporter and the tests.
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
}

# boot ROOT CPUS KERNEL_ARGUMENTS: fails unless the guest prints "guest: passed".
boot() {
  local root=$1 cpus=$2 arguments=$3
  (cd "$root" && find . | cpio --quiet --owner 0:0 -o -H newc) >"$root.cpio"
  # Instructions are counted only with -icount.
  timeout 600 qemu-system-aarch64 -accel tcg -M virt,gic-version=3 -cpu neoverse-n1 -smp "$cpus" \
    -m 2G -icount shift=0,sleep=off -nographic -nic none -no-reboot \
    -kernel "$(find "$sysroot/boot" -name 'vmlinuz-*' -print -quit)" -initrd "$root.cpio" \
    -append "console=ttyAMA0 quiet panic=-1 $arguments" </dev/null | tr -d '\r' | tee "$root.log"
  grep -q 'guest: passed$' "$root.log"
}
