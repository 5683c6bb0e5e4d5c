#!/usr/bin/env bash
# Builds the Dockerfile with buildah, and has runc run it with and without each capability.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/deploy/common.sh
install_packages buildah curl jq runc
tests/deploy/base.sh bookworm

export BUILDAH_ISOLATION=chroot
buildah=(buildah --storage-driver vfs --root "$work/storage" --runroot "$work/run")
base=$("${buildah[@]}" from scratch)
"${buildah[@]}" add --quiet "$base" build/bookworm.tar /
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
"${buildah[@]}" inspect --type image localhost/exporter | jq .Docker.config >"$work/image.json"
[[ $(jq -r .User "$work/image.json") == 65534:65534 ]] || fail "the image runs as root"
root=$("${buildah[@]}" mount "$("${buildah[@]}" from localhost/exporter)")
[[ $(cd "$root" && find . ! -type d | sort | xargs) == "./usr/bin/pmu_exporter ./usr/share/doc/pmu_exporter/NOTICES" ]] ||
  fail "the image holds more: $(find "$root" ! -type d)"
[[ $(stat -c %u "$root/run/pmu_exporter") == 65534 ]] || fail "it cannot make its sockets"
echo "The image holds $(du -sm "$root" | cut -f1) MB."

runc=(runc --root "$work/runc")
container=pmu-test-$$
remove_container() { "${runc[@]}" delete --force "$container" 2>/dev/null || true; }
trap 'remove_container; clean_up' EXIT
"${runc[@]}" spec --bundle "$work" && mv "$work"/{config,spec}.json
install -d -o 65534 "$work/sockets"

# contained CAPABILITIES ARGUMENTS...: runs the image read-only, with no new privileges and no ambient
# capability, as Kubernetes would. It has $work as /work. $change is a further jq filter for its spec.
contained() {
  jq --arg root "$root" --arg work "$work" --arg granted "$1" --slurpfile image "$work/image.json" '
    ($granted | [scan("\\w+") | "CAP_" + .]) as $capabilities | .root.path = $root
    | .process += {terminal: false, user: {uid: 65534, gid: 65534}, env: $image[0].Env,
        args: ($image[0].Entrypoint + $ARGS.positional),
        capabilities: {bounding: $capabilities, effective: $capabilities, permitted: $capabilities}}
    | del(.process.rlimits) | .linux.namespaces -= [{type: "network"}]
    | .mounts += [{source: $work, destination: "/work", options: ["bind", "ro"]},
        {source: "\($work)/sockets", destination: "/run/pmu_exporter", options: ["bind"]},
        {source: "tracefs", type: "tracefs", destination: "/sys/kernel/tracing"}]
    | '"${change-.}" "$work/spec.json" --args -- "${@:2}" >"$work/config.json"
  remove_container
  exec "${runc[@]}" run --bundle "$work" "$container" </dev/null
}

expect_in() { eventually grep -Eq "$2" "$work/$1"; }

expect_status permission contained ""
expect_in log CAP_
expect_status ok contained SYS_ADMIN
counting=PERFMON
(($(</proc/sys/kernel/perf_event_paranoid) < 3)) || counting=SYS_ADMIN
expect_status ok contained $counting

mapfile -t health < <(jq -r '.Healthcheck.Test[1:][]' "$work/image.json")
"${runc[@]}" exec --env "PMU_HEALTH_PORT=$port" "$container" "${health[@]}" || fail "the health check fails while it serves"
if "${runc[@]}" exec --env "PMU_HEALTH_PORT=$(free_port)" "$container" "${health[@]}" 2>/dev/null; then
  fail "the health check cannot fail"
fi

# Podman's profile, as far as it concerns this call.
change='.linux.seccomp = {defaultAction: "SCMP_ACT_ALLOW", syscalls: [{names: ["perf_event_open"], action: "SCMP_ACT_ERRNO"}]}' \
  expect_status permission contained $counting
expect_in log 'seccomp.*(--cap-add SYS_ADMIN|profile that allows)'

# Only root may read tracefs, or reach the socket of a DPDK that runs as root.
RUNTIME_DIRECTORY=$work timeout 120 nice dpdk-testpmd --no-huge -m 256 --no-pci --no-shconf --file-prefix t \
  --lcores 0@0,1@0 --vdev net_null0 -- --total-num-mbufs 4096 --stats-period 100 &>/dev/null &
testpmd=$!
eventually test -S "$work/dpdk/t/dpdk_telemetry.v2"
mkdir "$work/bundles"
echo "counters: {forks: 'sched:sched_process_fork'}" >"$work/bundles/traced.yaml"
cat >"$work/exporter.yaml" <<END
bundle_dirs: [bundles]
targets:
  t: {cpus: 0, bundles: [scheduler, traced], packets: {dpdk: {socket: dpdk/t/dpdk_telemetry.v2}}}
END
for row in ",permission,0" "DAC_READ_SEARCH,ok,0" "DAC_OVERRIDE,ok,1"; do
  IFS=, read -r granted traced source_up <<<"$row"
  expect_status ok contained "$counting $granted" --config.file /work/exporter.yaml
  expect_in metrics "bundle=\"traced\",status=\"$traced\""
  expect_in metrics "^pmu_packet_source_up.* $source_up$"
done
kill "$testpmd"

# BPF takes one capability more. The container has its own PID namespace.
echo "targets: {t: {processes: {pid: 1}, bundles: scheduler}}" >"$work/exporter.yaml"
expect_status ok contained "$counting BPF" --config.file /work/exporter.yaml
expect_in metrics '^pmu_process_context_switches_total.* [1-9]'
[[ $counting == SYS_ADMIN ]] || expect_status permission contained PERFMON --config.file /work/exporter.yaml

# CAP_SYS_PTRACE matters only before Linux 5.9, so here it is only seen to arrive. It is bit 19.
expect_status permission contained SYS_PTRACE
grep -q 'CapEff:.0000000000080000' "/proc/$("${runc[@]}" state "$container" | jq .pid)/status" || fail "CAP_SYS_PTRACE is lost"

# The chart's init container.
change='.process.user.uid = 0'
(contained CHOWN own-folder 1234 /run/pmu_exporter)
if (contained "" own-folder 5678 /run/pmu_exporter) 2>/dev/null; then fail "own-folder cannot fail"; fi
[[ $(stat -c %u "$work/sockets") == 1234 ]] || fail "own-folder did not change the owner"
