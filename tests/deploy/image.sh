#!/usr/bin/env bash
# Builds the Dockerfile with buildah, and runs it with and without its capability.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/deploy/common.sh
install_packages buildah curl jq
tests/deploy/base.sh

export BUILDAH_ISOLATION=chroot
buildah=(buildah --storage-driver vfs --root "$work/storage" --runroot "$work/run")
base=$("${buildah[@]}" from scratch)
"${buildah[@]}" add --quiet "$base" build/base.tar /
# Under .ci/run, the build may take from ccache what the same compiler made of the same source.
# ccache is only mounted, so the image has nothing that the Dockerfile did not install.
volumes=()
if [[ -n ${CCACHE_DIR-} ]]; then
  mkdir "$work/ccache"
  cp "$(command -v ccache)" "$(ldd "$(command -v ccache)" | grep -o '/.*libhiredis[^ ]*')" "$work/ccache"
  volumes=(--volume "$work/ccache:/mnt:ro" --volume "$CCACHE_DIR:/srv")
  "${buildah[@]}" config --env 'CMAKE_CXX_COMPILER_LAUNCHER=env;LD_LIBRARY_PATH=/mnt;/mnt/ccache' --env CCACHE_DIR=/srv \
    --env CCACHE_BASEDIR=/src --env CCACHE_READONLY=1 --env CCACHE_IGNOREOPTIONS=-Werror \
    --env CCACHE_SLOPPINESS=locale "$base"
fi
"${buildah[@]}" commit --quiet --rm "$base" localhost/base >/dev/null
"${buildah[@]}" build "${volumes[@]}" --format docker --build-arg BASE=localhost/base -t localhost/exporter . >"$work/build.log" 2>&1 ||
  fail "$(tail -30 "$work/build.log")"
"${buildah[@]}" inspect --type image localhost/exporter | jq .Docker.config >"$work/config.json"
[[ $(jq -r .User "$work/config.json") == 65534:65534 ]] || fail "the image runs as root"
root=$("${buildah[@]}" mount "$("${buildah[@]}" from localhost/exporter)")
echo "The image holds $(du -sm "$root" | cut -f1) MB, of which the base is $(du -m build/base.tar | cut -f1) MB."

# As a runtime starts it: the granted capabilities are permitted up to the exec, and none is ambient.
contained() {
  local granted=$1
  shift
  exec unshare --mount sh -c "mount --rbind /proc $root/proc && mount --rbind /sys $root/sys && exec chroot $root \"\$@\"" - \
    setpriv --reuid 65534 --regid 65534 --clear-groups --no-new-privs --bounding-set "-all$granted" "$@"
}
entry=$(jq -r '.Entrypoint[0]' "$work/config.json")
expect_status permission contained "" "$entry"
grep -q CAP_ "$work/log" || fail "it does not say what is missing: $(<"$work/log")"
needed=,+perfmon
(($(</proc/sys/kernel/perf_event_paranoid) < 3)) || needed=,+sys_admin
expect_status ok contained $needed "$entry"

mapfile -t health < <(jq -r '.Healthcheck.Test[1:][]' "$work/config.json")
(PMU_HEALTH_PORT=$port contained "" "${health[@]}") || fail "the health check fails while it serves"
if (PMU_HEALTH_PORT=$(free_port) contained "" "${health[@]}") 2>/dev/null; then fail "the health check cannot fail"; fi
