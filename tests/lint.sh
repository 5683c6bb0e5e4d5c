#!/usr/bin/env bash
# The formatters, shellcheck, tsc and clang-tidy, after tests/run.sh. With --fix, it only formats.
set -euo pipefail
cd "$(dirname "$0")/.."
source deploy/packages.sh
install_packages clang-format clang-tidy git libbenchmark-dev shellcheck
deploy/grafana/prepare.sh
PATH=$PWD/deploy/grafana/node_modules/.bin:$PATH

files() { git ls-files --cached --others --exclude-standard -- "$@"; }

if [[ ${1-} == --fix ]]; then
  files '*.c' '*.cc' '*.h' | xargs clang-format -i
  files '*.css' '*.js' '*.ts' 'config/*.json' '*.schema.json' | xargs prettier --log-level warn --write
  exit
fi
files '*.c' '*.cc' '*.h' | xargs clang-format --dry-run --Werror
files '*.css' '*.js' '*.ts' 'config/*.json' '*.schema.json' | xargs prettier --log-level warn --check
files '*.sh' .ci/run 'deploy/debian/p*' | xargs shellcheck --external-sources
tests/includes.sh
tsc -p exporter/serve/page

# The committed dashboards are what their source makes.
node deploy/grafana/built/src/main.js build/dashboards
diff -r build/dashboards deploy/grafana/dashboards

# clang-tidy spends most of its time in the libraries' headers, so it gets many sources as one file.
# Each main() gets a name of its own. pfm.cc stands alone, as libpfm4 has its own perf_event.h,
# and so does the absent BPF, which defines the same functions as the real one.
mkdir -p build/lint
alone=(pmu/events/pfm.cc exporter/bpf/absent/*.cc)
together() {
  local unit=build/lint/$1.cc
  shift
  mapfile -t clashing < <(files "$@" "${alone[@]/#/:!}" | xargs cmake/clashing_sources.sh)
  alone+=("${clashing[@]}")
  files "$@" "${alone[@]/#/:!}" |
    awk -v root="$PWD" '{ printf "#define main main%d\n#include \"%s/%s\"\n#undef main\n", NR, root, $0 }' >"$unit"
}
together product 'pmu/*.cc' 'exporter/*.cc'
together tests 'tests/*.cc'

tidy() {
  xargs -P "$(nproc)" -I{} clang-tidy --quiet --config-file=.clang-tidy {} -- -I"$PWD" -I"$PWD/pmu/probe" \
    -Ibuild/generated -DNDEBUG "$@" 2> >(grep -v 'warnings\? generated' >&2)
}
printf '%s\n' build/lint/{product,tests}.cc "${alone[@]}" | tidy -std=c++20 -DPMU_SOURCE_DIR='""'
files '*.c' ':!pmu/probe/vpp' ':!*.bpf.c' ':!tests/guest/x86' | tidy -std=gnu11 -D_GNU_SOURCE= -isystem build-sources/civetweb/src
tests/guest/x86/prepare.sh
read -ra glib < <(pkg-config --cflags glib-2.0)
files 'tests/guest/x86/*.c' | tidy -std=gnu11 -D_GNU_SOURCE -DNEED_CPU_H -UNDEBUG "${glib[@]}" \
  -isystembuild-x86-guest/{qemu,qemu/include,qemu/target/i386,qemu/tcg/i386,qemu-build} \
  -DCONFIG_TARGET='"x86_64-softmmu-config-target.h"' -DCONFIG_DEVICES='"x86_64-softmmu-config-devices.h"'
files '*.bpf.c' | tidy -target bpf -g -idirafter "/usr/include/$(g++ -print-multiarch)"
