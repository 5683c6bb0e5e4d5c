#!/usr/bin/env bash
# The formatters, shellcheck, tsc and clang-tidy, after tests/run.sh. With --fix, it only formats.
set -euo pipefail
cd "$(dirname "$0")/.."
source deploy/packages.sh
install_packages clang-format clang-tidy git shellcheck
command -v npm >/dev/null || install_packages npm
npm ci --silent --prefix deploy/grafana
PATH=$PWD/deploy/grafana/node_modules/.bin:$PATH

files() { git ls-files --cached --others --exclude-standard -- "$@"; }

if [[ ${1-} == --fix ]]; then
  files '*.c' '*.cc' '*.h' | xargs clang-format -i
  files '*.css' '*.js' '*.ts' | xargs prettier --log-level warn --write
  exit
fi
files '*.c' '*.cc' '*.h' | xargs clang-format --dry-run --Werror
files '*.css' '*.js' '*.ts' | xargs prettier --log-level warn --check
files '*.sh' .ci/run 'deploy/debian/p*' | xargs shellcheck --external-sources
tests/includes.sh
tsc -p exporter/serve/page

# The committed dashboards are what their source makes.
tsc -p deploy/grafana
node deploy/grafana/node_modules/.built/main.js build/dashboards
diff -r build/dashboards deploy/grafana/dashboards

# The build's unity files hold every source, and spare parsing the same headers for each.
sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' build/compile_commands.json | grep -v -e /generated/ -e /probe/vpp/ | sort -u |
  xargs -P "$(nproc)" -n 1 clang-tidy -p build --quiet --config-file=.clang-tidy \
    --extra-arg=-Wno-unknown-warning-option 2> >(grep -v 'warnings\? generated' >&2)
