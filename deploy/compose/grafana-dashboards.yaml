apiVersion: 1
providers:
  - {name: pmu_exporter, folder: PMU, type: file, options: {path: /etc/grafana/dashboards}}
