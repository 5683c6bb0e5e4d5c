#!/usr/bin/env bash
# notices.sh [SYSROOT]: prints the copyright notices and licences of the libraries in a static program
# that was built against this machine's packages, or against a tree from sysroot.sh.
set -euo pipefail
root=${1-}
# shellcheck source=deploy/packages.sh
source "$(dirname "$0")/../packages.sh"

heading() { printf '\n\n======== %s ========\n\n' "$*"; }

echo "pmu_exporter holds code from these Debian packages. For the source of one, run: apt-get source NAME"
echo "To link the program with another version of one, install that and run deploy/release.sh."
files=()
for package in $(linked_packages); do
  if [[ -n $root ]]; then
    version=$(awk -v name="$package" '$1 == name { print $2 }' "$root/versions")
  else
    version=$(dpkg-query -W -f '${Version}\n' "$package" | head -1)
  fi
  heading "$package $version"
  files+=("$root/usr/share/doc/$package/copyright")
  cat "${files[-1]}"
done

# Debian's notices only point to the best-known licences.
for licence in /usr/share/common-licenses/*; do
  grep -qwF "$licence" "${files[@]}" || continue
  heading "$licence"
  cat "$licence"
done
