#!/usr/bin/env bash
# Makes build/base.tar, a bare system of this machine's Debian release.
set -euo pipefail
cd "$(dirname "$0")/../.."
source deploy/packages.sh
install_packages mmdebstrap

[[ ! -e build/base.tar ]] || exit 0
# It is told of this machine's proxy, if there is one.
apt-config dump | grep -i '^Acquire::.*proxy' >build/proxy.conf || true
mmdebstrap --quiet --variant=apt --aptopt=build/proxy.conf --dpkgopt=force-unsafe-io --format=tar \
  "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" build/base.tmp
mv build/base.tmp build/base.tar
