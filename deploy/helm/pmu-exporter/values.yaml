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
  # pods:
  #   cgroups: ["kubepods*/**/*pod[0-9a-f]*"]
  #   bundles: [inst-and-clock]

# Its other keys, such as window or raw_counts.
settings: {}

# Your own bundles, by name: each a map, or the text of its file.
bundles: {}

port: 10180
allow: []        # Networks for --web.allow.
extraArgs: []

# Nodes with kernel.perf_event_paranoid over 2, such as Debian and Ubuntu, also need SYS_ADMIN.
capabilities: [PERFMON]
runAsUser: 65534
supplementalGroups: []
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

podMonitor: {enabled: false, interval: 30s, labels: {}}
prometheusRule: {enabled: false, labels: {}}
dashboards: {enabled: false, labels: {grafana_dashboard: "1"}}
networkPolicy:
  enabled: false
  from: []   # Peers that may scrape. Empty means any.
