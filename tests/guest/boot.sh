# shellcheck shell=bash
# Sourced. Puts together a root file system, and boots it in an emulated guest. The caller sets:
#   triplet    The architecture, as in the names of Debian's library folders.
#   system     A Debian tree with the kernel, busybox and perf.
#   libraries  The tree that our own programs were built against.
#   programs   Their build folder.
# shellcheck disable=SC2154

# add_program ROOT FILE PATH [TREE FOLDER]: copies a program in, and puts the libraries that it needs
# from TREE into FOLDER.
add_program() {
  local root=$1 file=$2 path=$3 tree=${4-$libraries} folder=${5-/lib} library found
  [[ ! -e $root$path ]] || return 0
  install -D "$file" "$root$path"
  for library in $(readelf -d "$file" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
    found=$(find "$tree"/{usr/,}lib/"$triplet" -name "$library" -print -quit 2>/dev/null) || true
    add_program "$root" "$found" "$folder/$library" "$tree" "$folder"
  done
}

# new_root ROOT: a shell, perf, the exporter and the tests.
new_root() {
  local root=$1 program
  rm -rf "$root"
  mkdir -p "$root"/{dev,proc,run,sys,tmp}
  ln -s lib "$root/lib64"
  add_program "$root" "$(find "$system" -path '*/bin/busybox' -print -quit)" /bin/busybox
  # perf may be of another release than our programs, so it gets its own libraries and loader.
  add_program "$root" "$system/usr/bin/perf" /perf/perf "$system" /perf
  printf '#!/bin/sh\nexec /perf/ld-linux-* --library-path /perf /perf/perf "$@"\n' | install /dev/stdin "$root/bin/perf"
  for program in pmu_exporter guest_tests probe_subject spin; do
    add_program "$root" "$programs/$program" "/bin/$program"
  done
  install tests/guest/init.sh "$root/init"
}

# boot ROOT KERNEL_ARGUMENTS QEMU...: fails unless the guest prints "guest: passed".
boot() {
  local root=$1 arguments=$2
  shift 2
  (cd "$root" && find . | cpio --quiet --owner 0:0 -o -H newc) >"$root.cpio"
  # Instructions are counted only with -icount. The time limit is long because in CI the guest gets
  # only the CPU time that other tests leave.
  timeout 2700 "$@" -accel tcg -m 2G -icount shift=0,sleep=off -nodefaults -display none -serial stdio -no-reboot \
    -kernel "$(find "$system/boot" -name 'vmlinuz-*' -print -quit)" -initrd "$root.cpio" \
    -append "quiet panic=-1 $arguments" </dev/null | tr -d '\r' | tee "$root.log"
  local status=${PIPESTATUS[0]}
  ! grep -q 'guest: passed$' "$root.log" || return 0
  # A guest that dies lists no failed test. This line makes CI show its last words.
  grep -q '^\[  FAILED  \]' "$root.log" || echo "[  FAILED  ] The guest stopped, and QEMU exited with $status (0 ms)"
  return 1
}
