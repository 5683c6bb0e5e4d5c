#!/usr/bin/env bash
# Installs the npm packages, and compiles the dashboards' source and checks. It skips what is current.
set -euo pipefail
cd "$(dirname "$0")/../.."
source deploy/packages.sh
cd deploy/grafana

command -v npm >/dev/null || install_packages npm
if ! cmp -s package-lock.json node_modules/.installed; then
  npm ci --silent --ignore-scripts --no-audit
  cp package-lock.json node_modules/.installed
fi
if [[ ! -e built/.compiled || -n $(find src check ./*.json -newer built/.compiled) ]]; then
  node_modules/.bin/tsc
  touch built/.compiled
fi
