#!/usr/bin/env bash
# Tests the program of tests/run.sh on Linux's own Intel and AMD drivers, in emulated machines.
#   run.sh                                Four CPUs of different designs, as in CI.
#   run.sh all                            Every CPU of machines.txt.
#   run.sh CPU FILTER [SETTING=VALUE...]  One boot. machine.sh lists the settings.
set -euo pipefail
cd "$(dirname "$0")/../../.."
source tests/guest/x86/machine.sh

tests/guest/x86/prepare.sh
cmake --build build --target guest_tests >/dev/null
if (($# > 1)); then
  boot_x86 "$@"
  exit
fi

cpus='zen4 cascadelake-sp alderlake sapphirerapids'
[[ ${1-} != all ]] || cpus=$(x86_cpus)

# The arguments of one boot on each line.
boots() {
  # The tests that the Arm guest runs too. They expect all counters to be alike, as on AMD.
  local common='Hardware.*:HardwareRegions.*:GuestBpf.*:CpuTime.*:Interruptions.*:Rotation.*:LostTurns.*:Quiet.*' cpu
  local -A more=([cascadelake-sp]='CascadeLake.*' [sapphirerapids]='SapphireRapids.*' [alderlake]='AlderLake.*' [zen4]=$common)
  for cpu in $cpus; do echo "$cpu EveryBundle.*:HostAndPods.*:${more[$cpu]-}"; done
  cat <<'END'
zen3 EveryBundle.Counts*:GuestBpf.*:CpuTime.*:Interruptions.*:LostTurns.*:Rotation.*-*NeverSwitches:*Offline*:*OnOneCpu*:*OwnScrape kernel=bookworm
icelake-sp EveryBundle.Counts*:Lockdown.* kernel=bookworm append=lockdown=confidentiality
zen4 Lockdown.* append=lockdown=confidentiality
cascadelake-sp ReplayOfSkylake.* replay=random-loads append=maxcpus=1
zen4 ReplayOfZen4.* replay=streaming append=maxcpus=1
zen4 KvmGuest.* virtual=1 dead=0x20
cascadelake-sp KvmGuest.*:SkylakeGuest.* virtual=1 dead=0x8
END
}

# Machines run side by side, so the output of each is printed in one piece when it has ended.
# shellcheck disable=SC2016
boots | xargs -L1 -P "$(nproc)" bash -c '
  source tests/guest/x86/machine.sh
  output=$(boot_x86 "$@" 2>&1)
  status=$?
  flock build-x86-guest/qemu cat <<<"$output"
  exit $status' boot
