#!/usr/bin/env bash
# base.sh CODENAME: makes build/CODENAME.tar, a bare system of that Debian release.
set -euo pipefail
cd "$(dirname "$0")/../.."
source deploy/packages.sh
install_packages mmdebstrap

[[ ! -e build/$1.tar ]] || exit 0
# It is told of this machine's proxy, if there is one.
apt-config dump | grep -i '^Acquire::.*proxy' >build/proxy.conf || true
mmdebstrap --quiet --variant=apt --include=passwd --aptopt=build/proxy.conf --dpkgopt=force-unsafe-io \
  --format=tar "$1" "build/$1.tmp"
mv "build/$1".{tmp,tar}
