# shellcheck shell=bash disable=SC2034
# Sourced. The emulated Intel and AMD machines.
source tests/guest/boot.sh

triplet=x86_64-linux-gnu
libraries=/
programs=build

x86_cpus() { awk '!/^#/ { print $1 }' tests/guest/x86/machines.txt; }

# boot_x86 CPU FILTER [SETTING=VALUE...]: runs the tests that FILTER selects. The settings are:
#   kernel=bookworm  Debian 12's kernel, on one CPU, since it hangs while it starts a second.
#   virtual=1        As under KVM: the hypervisor's bit, an older PMU without slots, and no NMI watchdog.
#   dead=MASK        These general counters never count.
#   replay=NAME      The rates of that run in replays.txt replace those of rates.txt.
#   append=TEXT      More of the kernel's command line.
boot_x86() {
  local cpu=$1 filter=$2 kernel=trixie virtual=0 dead=0 replay='' append='' "${@:3}"
  local vendor family model stepping smt version general fixed metrics
  if ! read -r _ vendor family model stepping smt version general fixed metrics < <(grep "^$cpu " tests/guest/x86/machines.txt); then
    echo "No CPU is named $cpu. There are: $(x86_cpus | xargs)" >&2
    return 1
  fi
  local system=build-x86-guest/$kernel root=build-x86-guest/root-$BASHPID cpus=2 base=Skylake-Server,level=0x1a atoms=0
  [[ $kernel != bookworm ]] || cpus=1 smt=0
  [[ $vendor != AuthenticAMD ]] || base=EPYC,xlevel=0x80000022
  [[ $cpu != alderlake ]] || atoms=$((1 << (cpus - 1)))
  ((!virtual)) || version=$((version < 2 ? version : 2)) fixed=$((fixed < 3 ? fixed : 3)) metrics=0 append+=" nmi_watchdog=0"

  echo "guest: $cpu ${*:3}"
  new_root "$root"
  install -D -t "$root$PWD/tests/exporter/bundles" tests/exporter/bundles/vendor_metrics.yaml
  # The kernel would test its ciphers in the background, for longer than the first tests take.
  local status=0
  PMU_VERSION=$version PMU_GENERAL=$general PMU_FIXED=$fixed PMU_METRICS=$metrics PMU_ATOMS=$atoms PMU_DEAD=$dead \
    PMU_RATES=$(
      awk -v cpu="$cpu" '!/^#/ && cpu ~ $1 { print $2, $3 }' tests/guest/x86/rates.txt
      awk -v run="$replay" '$1 == run { print $2, $3 }' tests/guest/x86/replays.txt
    ) \
    boot "$root" "console=ttyS0 tsc=reliable no_timer_check mitigations=off dis_ucode_ldr cryptomgr.notests GTEST_FILTER=$filter $append" \
    build-x86-guest/qemu-build/qemu-system-x86_64 -M q35 -L /usr/share/seabios -L /usr/share/qemu \
    -smp "$cpus,sockets=1,threads=$((smt + 1))" \
    -cpu "$base,check=off,vendor=$vendor,family=$family,model=$((model)),stepping=$stepping,hypervisor=$( ((virtual)) && echo on || echo off)" ||
    status=$?
  rm -rf "$root" "$root".{cpio,log}
  return "$status"
}
