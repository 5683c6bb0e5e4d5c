#!/usr/bin/env bash
# The Helm chart against a real API server on loopback, and the Compose file.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/deploy/common.sh
install_packages curl git jq openssl prometheus
command -v micromamba >/dev/null || fail "this needs micromamba, to install Helm and Kubernetes from conda-forge"
[[ -x build/kube/bin/helm ]] ||
  micromamba create -y -q -p "$PWD/build/kube" -c conda-forge docker-compose etcd kubernetes-client kubernetes-helm kubernetes-server
PATH=$PWD/build/kube/bin:$PATH
chart=deploy/helm/pmu-exporter

etcd=http://127.0.0.1:$(free_port)
etcd --data-dir "$work/etcd" --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
  --listen-peer-urls "http://127.0.0.1:$(free_port)" &>"$work/etcd.log" &
servers+=($!)
port=$(free_port)
token=$(openssl rand -hex 16)
echo "$token,test,1,system:masters" >"$work/tokens"
openssl genrsa -out "$work/key" 2048 2>/dev/null
kube-apiserver --etcd-servers "$etcd" --bind-address 127.0.0.1 --secure-port "$port" --cert-dir "$work/certs" \
  --advertise-address 192.0.2.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.96.0.0/24 \
  --token-auth-file "$work/tokens" --service-account-issuer test --service-account-key-file "$work/key" \
  --service-account-signing-key-file "$work/key" &>"$work/api.log" &
servers+=($!)
export KUBECONFIG=$work/kubeconfig KUBECACHEDIR=$work/cache
kubectl config set-cluster test --server "https://127.0.0.1:$port" --insecure-skip-tls-verify >/dev/null
kubectl config set-credentials test --token "$token" >/dev/null
kubectl config set-context test --cluster test --user test >/dev/null
kubectl config use-context test >/dev/null
eventually kubectl get namespace default

# The Prometheus operator's two kinds, without their schemas.
for kind in PodMonitor PrometheusRule; do
  kubectl create -f - >/dev/null <<END
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ${kind,,}s.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: $kind, plural: ${kind,,}s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
END
  eventually kubectl get "${kind,,}s"
done

of_kind() { jq -r ".items[] | select(.kind == \"$1\") | $2" "$work/objects.json"; }
checksums=()
for values in /dev/null tests/deploy/values.yaml; do
  helm lint --strict --quiet "$chart" -f "$values" 2>"$work/helm.log" || fail "$(<"$work/helm.log")"
  helm template test "$chart" -f "$values" 2>/dev/null |
    kubectl apply --dry-run=server --validate=strict -o json -f - >"$work/objects.json"
  [[ $(of_kind DaemonSet '.spec.template.spec | [.hostPID, .containers[0].securityContext.privileged] | @csv') == true,false ]] ||
    fail "it must have hostPID, and not be privileged"
  checksums+=("$(of_kind DaemonSet '.spec.template.metadata.annotations["checksum/config"]')")
  mkdir -p "$work"/{config,bundles}
  of_kind ConfigMap '.data["exporter.yaml"] // empty' >"$work/config/exporter.yaml"
  for name in $(of_kind ConfigMap 'select(.metadata.name | endswith("-bundles")) | .data // {} | keys[]'); do
    of_kind ConfigMap ".data[\"$name\"] // empty" >"$work/bundles/$name"
  done
  build/pmu_exporter check --config.file "$work/config/exporter.yaml" >"$work/check"
done
[[ ${checksums[0]} != "${checksums[1]}" ]] || fail "a change of targets causes no rollout"
[[ $(grep -c 'on pods: ok' "$work/check") == 2 && $(grep -c 'on host' "$work/check") == 0 ]] || fail "$(<"$work/check")"
[[ $(of_kind ConfigMap '.data[]? | fromjson? | .uid' | wc -l) == 5 ]] || fail "dashboards are missing"
of_kind PrometheusRule .spec >"$work/rules.yaml"
promtool check rules "$work/rules.yaml" >"$work/rules.log"
grep -Eq '[1-9][0-9]* rules found' "$work/rules.log" || fail "the rules are missing"

expect() { [[ $(of_kind "$1" "$2 | tojson") == "$3" ]] || fail "$1 has $(of_kind "$1" "$2"), not $3"; }
expect DaemonSet '.spec.template | [.metadata.labels.team, .spec.serviceAccountName]' '["sre","test-pmu-exporter"]'
expect DaemonSet '.spec.template.spec.securityContext | [.seccompProfile.type, .seLinuxOptions.type]' '["Localhost","spc_t"]'
expect DaemonSet '[.spec.template.spec.volumes[].projected.sources[]?.secret.name]' '["test-pmu-exporter-web","from-cert-manager"]'
expect DaemonSet '.spec.template.spec.containers[0].readinessProbe.httpGet.scheme' '"HTTPS"'
expect ServiceAccount '.metadata | [.name, .annotations.owner]' '["test-pmu-exporter","sre"]'
expect PodMonitor '.spec.podMetricsEndpoints[0] | [.scheme, .honorLabels, .tlsConfig.serverName, .relabelings[2].replacement]' \
  '["https",true,"pmu","east"]'

# One value turns pods on. Its glob selects just the pods, under either cgroup driver, and in kind.
helm template test "$chart" --set pods.enabled=true 2>/dev/null |
  kubectl apply --dry-run=server --validate=strict -o json -f - >"$work/objects.json"
expect DaemonSet '.spec.template.spec.containers[0] | [.securityContext.capabilities.add, (.args | index("--path.rootfs=/host") > 0)]' \
  '[["PERFMON","BPF"],true]'
expect DaemonSet '[.spec.template.spec.containers[0].volumeMounts[] | select(.readOnly) | .mountPath | select(startswith("/host/var"))]' \
  '["/host/var/log/pods","/host/var/log/containers"]'
of_kind ConfigMap '.data["exporter.yaml"] // empty' >"$work/config/exporter.yaml"
uid=0a1b2c3d-1111-2222-3333-444455556666
mkdir -p "$work"/sys/fs/cgroup/{kubepods/burstable/pod$uid/c,kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod${uid//-/_}.slice/c} \
  "$work/sys/fs/cgroup/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod${uid//-/_}.slice" "$work/var/log/pods/shop_web_$uid"
touch "$work/sys/fs/cgroup/cgroup.procs"
ln -s /sys/bus /sys/devices "$work/sys"
daemon_port=$(free_port)
build/pmu_exporter --config.file "$work/config/exporter.yaml" --path.sysfs "$work/sys" --path.rootfs "$work" \
  --web.listen-address "127.0.0.1:$daemon_port" --control.socket "" 2>/dev/null &
servers+=($!)
eventually curl -fsS "http://127.0.0.1:$daemon_port/-/ready"
curl -fsS "http://127.0.0.1:$daemon_port/metrics" | grep ^pmu_cgroup_info >"$work/names"
[[ $(wc -l <"$work/names") == 3 && $(grep -c 'namespace="shop",pod="web"' "$work/names") == 3 ]] || fail "$(<"$work/names")"

# With a client certificate, the chart's own probes pass against the daemon with the chart's web.yml.
daemon_port=$(free_port)
helm template test "$chart" -f tests/deploy/values.yaml --set port="$daemon_port" \
  --set web.config.tls_server_config.client_auth_type=RequireAnyClientCert 2>/dev/null |
  kubectl apply --dry-run=server --validate=strict -o json -f - >"$work/objects.json"
of_kind Secret '.data["web.yml"] | @base64d' >"$work/web.yml"
openssl req -x509 -key "$work/key" -subj /CN=pmu -out "$work/tls.crt" && cp "$work/key" "$work/tls.key"
build/pmu_exporter --web.config.file "$work/web.yml" --web.listen-address "127.0.0.1:$daemon_port" \
  --control.socket "$work/control.sock" 2>/dev/null &
servers+=($!)
for probe in readinessProbe livenessProbe; do
  mapfile -t command < <(of_kind DaemonSet ".spec.template.spec.containers[0].$probe.exec.command[]")
  eventually "build/${command[0]}" "${command[@]:1}" --control.socket "$work/control.sock"
done

[[ $(helm template test "$chart" --set 'extraArgs={--web.listen-address=127.0.0.1:10180}' 2>/dev/null | grep -c listen-address) == 1 ]] ||
  fail "an address in extraArgs collides with the chart's own"
helm template test "$chart" --set fullnameOverride=pmu,pods.enabled=true,pods.exclude_cpus=0 2>/dev/null |
  kubectl apply --dry-run=server --validate=strict -o json -f - >"$work/objects.json"
expect DaemonSet .metadata.name '"pmu"'
of_kind ConfigMap '.data["exporter.yaml"] // empty' | grep -q 'exclude_cpus: 0' || fail "the pods' exclude_cpus is lost"
if helm template test "$chart" --set 'pods.enabled=true,pods.bundles={schedular}' &>"$work/helm.log"; then fail "the chart takes an unknown bundle"; fi
grep -q 'no bundle "schedular"' "$work/helm.log" || fail "$(<"$work/helm.log")"
of_interfaces='targets.host.packets.interfaces={eth0}'
if helm template test "$chart" --set "$of_interfaces" &>"$work/helm.log"; then fail "the chart counts its own pod's interfaces"; fi
grep -q 'Set hostNetwork' "$work/helm.log" || fail "$(<"$work/helm.log")"
for sound in "hostNetwork=true,$of_interfaces" targets.host.packets=kernel 'targets.host.packets.vpp.interfaces={eth0}'; do
  helm template test "$chart" --set "$sound" &>"$work/helm.log" || fail "$(<"$work/helm.log")"
done
for mistake in capabilites=x podMonitor.enable=true hostNetwork=maybe; do
  if helm template test "$chart" --set "$mistake" &>"$work/helm.log"; then fail "the chart takes $mistake"; fi
  grep -q schema "$work/helm.log" || fail "$(<"$work/helm.log")"
done
# Values that were written for each release still pass the schema.
for release in tests/promises/*/; do
  for values in "$chart/values.yaml" tests/deploy/values.yaml; do
    git show "$(basename "$release"):$values" | helm template test "$chart" -f - &>"$work/helm.log" || fail "$(<"$work/helm.log")"
  done
done

docker-compose -f deploy/compose/compose.yaml config --format json |
  jq -r '.services[].volumes[] | select(.type == "bind") | .source' | xargs ls -d >/dev/null
build/pmu_exporter check --config.file deploy/compose/exporter.yaml >/dev/null
cp deploy/compose/prometheus.yaml "$work"
promtool check config "$work/prometheus.yaml" >/dev/null
