#!/usr/bin/env bash
# Tests the program of tests/run.sh on Linux's own Intel and AMD drivers, in emulated machines.
#   run.sh                                One CPU of each design, as in CI.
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

# One failure does not hide the others.
status=0
try() { boot_x86 "$@" || status=1; }

# The tests that the Arm guest runs too. They expect all counters to be alike, as on AMD.
common='Hardware.*:HardwareRegions.*:GuestBpf.*:Rotation.*:LostTurns.*:Quiet.*'
declare -A more=([cascadelake-sp]='CascadeLake.*' [sapphirerapids]='SapphireRapids.*' [alderlake]='AlderLake.*' [zen4]=$common)
cpus='haswell-ep cascadelake-sp sapphirerapids alderlake zen4'
[[ ${1-} != all ]] || cpus=$(x86_cpus)
for cpu in $cpus; do try "$cpu" "EveryBundle.*:${more[$cpu]-}"; done
try zen4 'KvmGuest.*' virtual=1 dead=0x20
try cascadelake-sp 'KvmGuest.*:SkylakeGuest.*' virtual=1 dead=0x8
try zen4 'Lockdown.*' append=lockdown=confidentiality
try icelake-sp 'EveryBundle.Counts*:Lockdown.*' kernel=bookworm append=lockdown=confidentiality
try zen3 'EveryBundle.Counts*:GuestBpf.*:LostTurns.*:Rotation.*-*NeverSwitches:*Offline*:*OnOneCpu*' kernel=bookworm
exit "$status"
