image:
  repository: pmu-exporter   # Build the Dockerfile, and push the image where your nodes can pull it.
  tag: ""                    # If empty, the chart's appVersion is used.
  pullPolicy: IfNotPresent
imagePullSecrets: []
fullnameOverride: ""   # The name of the objects. If empty: the release's, with the chart's after it.

# The targets of exporter.yaml. To remove the default target, write host: null.
targets:
  host:
    cpus: all
    bundles: [cpu-time, inst-and-clock, core-power, scheduler, page-faults]
    give_up: [core-power]

# Counts each pod, and labels it with its name. Enabling this adds the target "pods" (unless you have
# defined one above), the capability BPF, and read-only mounts of /var/log/pods and
# /var/log/containers. The exporter reads pod names from the file names in those folders.
pods:
  enabled: false
  bundles: [cpu-time, cpu-neighbours, inst-and-clock, last-level-cache, scheduler, page-faults]
  exclude_cpus: []   # Such as isolated. To leave those CPUs alone, give the target host the same key.

# The other keys of exporter.yaml, such as window or raw_counts.
settings: {}

# Your own bundles, by name. Each value is either a YAML map or the text of a bundle file.
bundles: {}

port: 10180
allow: []        # Networks that may connect, such as 10.0.0.0/8 (--web.allow). Empty means any.
extraArgs: []

# TLS and passwords. Renewed certificates are used without a restart.
web:
  # The content of web.yml. If you leave it empty, one of the Secrets below may supply web.yml.
  config: {}
  #   tls_server_config: {cert_file: tls.crt, key_file: tls.key}
  # Names of Secrets to mount, such as cert-manager's. Their files appear in the same folder as web.yml.
  secrets: []

# Nodes with kernel.perf_event_paranoid over 2, such as Debian and Ubuntu, also need SYS_ADMIN.
# A processes target needs the capability BPF. Without it, a cgroups target costs more and has no waits.
# Tracepoints, as in the bundle syscalls, need DAC_READ_SEARCH where only root may read tracefs.
capabilities: [PERFMON]
runAsUser: 65534
supplementalGroups: []
# The default profile of CRI-O before 1.36 refuses perf_event_open without SYS_ADMIN. On such
# nodes, use Unconfined, or Localhost with a localhostProfile.
seccompProfile: {type: RuntimeDefault}
seLinuxOptions: {}   # If SELinux refuses perf_event_open, use {type: spc_t}.
# The service account gets no token and no permissions. It exists only so that a policy, such as an
# OpenShift SCC, can refer to it.
serviceAccount: {create: false, name: "", annotations: {}}
hostNetwork: false   # Needed for packets: {interfaces: ...}.

# For regions targets: the folder on the node that holds probe.sock. Applications mount this folder
# so that their probes can reach the exporter.
probeHostPath: ""

# Use these to mount the sockets of DPDK or VPP, or a vendor's event tables.
extraVolumes: []
extraVolumeMounts: []

resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 512Mi}
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{operator: Exists}]
affinity: {}
priorityClassName: ""
podAnnotations: {}
podLabels: {}

# kube-prometheus-stack picks up a PodMonitor or PrometheusRule only if it is labelled with the name
# of that stack's release, like labels: {release: kube-prometheus-stack}.
podMonitor:
  enabled: false
  labels: {}
  interval: 30s
  honorLabels: true
  scheme: ""   # If empty: https when web.config has TLS, and otherwise http.
  tlsConfig: {}
  basicAuth: {}
  relabelings: []
  metricRelabelings: []
prometheusRule: {enabled: false, labels: {}}
dashboards: {enabled: false, labels: {grafana_dashboard: "1"}}
networkPolicy:
  enabled: false
  from: []   # Peers that may scrape. Empty means any.
