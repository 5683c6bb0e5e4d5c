#!/usr/bin/env bash
# Checks that includes point one way: each folder includes only from those that CMakeLists.txt puts
# below it. It reads build/layers.txt, which configuring the build writes.
set -euo pipefail
cd "$(dirname "$0")/.."

# The probe stands alone. Its protocol is the one header that it shares with the exporter.
declare -A allowed=([pmu/probe]=pmu/probe)
while read -r folder below; do allowed[$folder]="$folder $below"; done <build/layers.txt

status=0
while IFS=: read -r file line include; do
  folder=$(cut -d/ -f1-2 <<<"$file")
  header=$(cut -d'"' -f2 <<<"$include")
  [[ $file != exporter/main.cc && $header != pmu/probe/protocol.h ]] || continue
  [[ " ${allowed[$folder]-} " != *" $(cut -d/ -f1-2 <<<"$header") "* ]] || continue
  echo "$file:$line: $folder may not include from ${header%/*}; see add_layer in CMakeLists.txt"
  status=1
done < <(grep -rnE '^#include "(pmu/|exporter/|tests/|\.\./)' pmu exporter)

# A file of the probe stands for its header too. tsort fails on a loop, and names it.
grep -rE '^#include "' pmu/probe --include '*.[ch]' | sed -E 's,.*/(\w+)\.[ch]:#include "(.*/)?(\w+)\.h".*,\1 \3,' |
  tsort >/dev/null || status=1

if grep -rnE '^#include [<"](yaml-cpp|prometheus|civetweb)' pmu; then
  echo "pmu/ knows nothing of YAML, Prometheus or HTTP"
  status=1
fi
exit $status
