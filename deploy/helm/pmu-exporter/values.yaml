image:
  repository: pmu-exporter   # Build the Dockerfile, and push it where your nodes can pull it.
  tag: ""                    # The chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The targets of exporter.yaml. To drop this one, write host: null.
targets:
  host:
    cpus: all
    bundles: [inst-and-clock, core-power, scheduler, page-faults]

# Counts each pod by name. It adds the target "pods" unless you have written one above, the capability
# BPF, and read-only mounts of /var/log/pods and /var/log/containers, whose file names it needs.
pods:
  enabled: false
  bundles: [inst-and-clock, cache-hierarchy, scheduler]

# The other keys of exporter.yaml, such as window or raw_counts.
settings: {}

# Your own bundles, by name: each a map, or the text of its file.
bundles: {}

port: 10180
allow: []        # Networks for --web.allow.
extraArgs: []

# TLS and passwords. Renewed certificates are used without a restart.
web:
  # The content of web.yml. If it is empty, one of the secrets may hold that file.
  config: {}
  #   tls_server_config: {cert_file: tls.crt, key_file: tls.key}
  # Names of Secrets, such as cert-manager's. Their files appear in the folder of web.yml.
  secrets: []

# Nodes with kernel.perf_event_paranoid over 2, such as Debian and Ubuntu, also need SYS_ADMIN.
# Targets of processes need BPF, and those of cgroups are cheaper with it.
capabilities: [PERFMON]
runAsUser: 65534
supplementalGroups: []
# The default profile of CRI-O before 1.36 refuses perf_event_open without SYS_ADMIN. There, use
# Unconfined, or Localhost with a localhostProfile.
seccompProfile: {type: RuntimeDefault}
seLinuxOptions: {}   # Where SELinux refuses perf_event_open: {type: spc_t}.
# It gets no token and no rights. It is there for a policy to name, such as OpenShift's SCC.
serviceAccount: {create: false, name: "", annotations: {}}
hostNetwork: false   # Needed for packets: {interfaces: ...}.

# For regions targets: a folder of the node that applications mount to reach probe.sock.
probeHostPath: ""

# For the sockets of DPDK and VPP, and for event tables.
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

# kube-prometheus-stack takes only a PodMonitor and a PrometheusRule that have its release's name as a
# label, like labels: {release: kube-prometheus-stack}.
podMonitor:
  enabled: false
  labels: {}
  interval: 30s
  honorLabels: true
  scheme: ""   # https if web.config has TLS, and otherwise http.
  tlsConfig: {}
  basicAuth: {}
  relabelings: []
  metricRelabelings: []
prometheusRule: {enabled: false, labels: {}}
dashboards: {enabled: false, labels: {grafana_dashboard: "1"}}
networkPolicy:
  enabled: false
  from: []   # Peers that may scrape. Empty means any.
