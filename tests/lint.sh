#!/usr/bin/env bash
# clang-format, shellcheck and clang-tidy, after tests/run.sh. With --fix, it only formats.
set -euo pipefail
cd "$(dirname "$0")/.."
source deploy/packages.sh
install_packages clang-format clang-tidy git shellcheck

files() { git ls-files --cached --others --exclude-standard -- "$@"; }

if [[ ${1-} == --fix ]]; then
  files '*.c' '*.cc' '*.h' | xargs clang-format -i
  exit
fi
files '*.c' '*.cc' '*.h' | xargs clang-format --dry-run --Werror
files '*.sh' .ci/run | xargs shellcheck --external-sources

# The build's unity files hold every source, and spare parsing the same headers for each.
sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' build/compile_commands.json | grep -v /generated/ | sort -u |
  xargs -P "$(nproc)" -n 1 clang-tidy -p build --quiet --config-file=.clang-tidy \
    --extra-arg=-Wno-unknown-warning-option 2> >(grep -v 'warnings\? generated' >&2)
