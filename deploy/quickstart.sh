#!/usr/bin/env bash
# Installs what is missing, or without apt says what to install. Then it builds build/pmu_exporter,
# and runs it with this script's arguments.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=deploy/packages.sh
source "$root/deploy/packages.sh"

# The README's next command is curl, which a bare Debian lacks.
(
  cd "$root"
  prepare_build curl libcap2-bin
  # shellcheck disable=SC2119
  configure_release
  cmake --build build --target pmu_exporter pipeline_example
) >&2
program=$root/build/pmu_exporter

if ((EUID != 0)) && [[ $("$program" check) == *": permission"* ]]; then
  capability=cap_perfmon
  # At Debian's default of 3 the kernel accepts no lesser capability.
  (($(</proc/sys/kernel/perf_event_paranoid) < 3)) || capability=cap_sys_admin
  grant=(/usr/sbin/setcap "$capability=ep" "$program")
  printf '\nCounting whole CPUs needs a privilege. This grants it to the one program:\n  sudo %s\n' \
    "${grant[*]@Q}" >&2
  if [[ -t 0 ]] && read -r -p "Run it now? [y/N] " answer && [[ $answer == [yY]* ]]; then
    as_root "${grant[@]}" || true
  fi
fi

exec "$program" "$@"
