# The exporter, Prometheus and Grafana on one host:
#   docker compose -f deploy/compose/compose.yaml up --build
# Grafana is then at http://localhost:3000, open to anyone on this host and to nobody else.
name: pmu
services:
  exporter:
    build: ../..
    command: [--config.file=/etc/pmu_exporter/exporter.yaml, --path.sysfs=/host/sys]
    pid: host
    read_only: true
    cap_drop: [ALL]
    # SYS_ADMIN is only for hosts with kernel.perf_event_paranoid over 2, such as Debian and Ubuntu.
    cap_add: [PERFMON, SYS_ADMIN]
    tmpfs: ["/run/pmu_exporter:uid=65534"]
    volumes:
      - ./exporter.yaml:/etc/pmu_exporter/exporter.yaml:ro
      - /sys:/host/sys:ro
    ports: ["127.0.0.1:10180:10180"]
    restart: unless-stopped
  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/rules.yaml:/etc/prometheus/rules.yaml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped
  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fleet.json
    volumes:
      - ./grafana-datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/pmu.yaml:ro
      - ../grafana/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
    restart: unless-stopped
volumes:
  prometheus: {}
