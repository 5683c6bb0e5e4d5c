# Turns on every part of the chart.
targets:
  host: null
  pods: {cgroups: ["kubepods*/**/*pod[0-9a-f]*"], bundles: [as-map, as-text], max_series: 2000000}
settings: {window: 30s}
bundles:
  as-map:
    counters: {faults: page-faults, time: {event: task-clock, scale: 1.0e-9}}
    metrics: {faults_per_second: faults / seconds}
  as-text: |
    counters:
      switches: cs
allow: [10.0.0.0/8]
capabilities: [PERFMON, SYS_ADMIN]
probeHostPath: /run/pmu_exporter
extraVolumes: [{name: vpp, hostPath: {path: /run/vpp}}]
extraVolumeMounts: [{name: vpp, mountPath: /run/vpp}]
web:
  config: {tls_server_config: {cert_file: tls.crt, key_file: tls.key}}
  secrets: [from-cert-manager]
seccompProfile: {type: Localhost, localhostProfile: perf.json}
seLinuxOptions: {type: spc_t}
serviceAccount: {create: true, annotations: {owner: sre}}
podLabels: {team: sre, app.kubernetes.io/name: would-break-the-selector}
podMonitor:
  enabled: true
  tlsConfig: {serverName: pmu}
  basicAuth: {username: {name: scraper, key: user}, password: {name: scraper, key: password}}
  relabelings: [{targetLabel: cluster, replacement: east}]
  metricRelabelings: [{action: labeldrop, regex: tid}]
prometheusRule: {enabled: true, labels: {release: prometheus}}
dashboards: {enabled: true}
networkPolicy: {enabled: true, from: [{namespaceSelector: {matchLabels: {name: monitoring}}}]}
