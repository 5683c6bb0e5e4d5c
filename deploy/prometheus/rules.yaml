groups:
  - name: pmu_exporter.records
    rules:
      - record: target:pmu_cpu_ipc:ratio_rate5m
        expr: |
          sum without (cpu) (rate(pmu_cpu_instructions_total{bundle="inst-and-clock"}[5m]))
          / (sum without (cpu) (rate(pmu_cpu_cycles_total{bundle="inst-and-clock"}[5m])) > 0)

      # License events count for a whole core, so SMT siblings report the same cycles.
      - record: target:pmu_license_cycles:rate5m
        expr: |
          sum without (socket, core) (max without (cpu) ((
              label_replace(rate(pmu_cpu_license0_cycles_total[5m]), "level", "0", "", "")
              or label_replace(rate(pmu_cpu_license1_cycles_total[5m]), "level", "1", "", "")
              or label_replace(rate(pmu_cpu_license2_cycles_total[5m]), "level", "2", "", "")
            ) * on (job, instance, cpu) group_left (socket, core) pmu_cpu_info))
      - record: target:pmu_license_residency:ratio_rate5m
        expr: |
          target:pmu_license_cycles:rate5m
          / ignoring (level) group_left () (sum without (level) (target:pmu_license_cycles:rate5m) > 0)

      # The share of its time for which a bundle had the counters.
      - record: bundle:pmu_running:ratio_rate5m
        expr: |
          sum without (cpu, process, thread, tid, cgroup, pod_uid, container_id, socket, unit, code_region)
            (rate({__name__=~"pmu_.+_running_seconds_total"}[5m]))
          / (sum without (cpu, process, thread, tid, cgroup, pod_uid, container_id, socket, unit, code_region)
            (rate({__name__=~"pmu_.+_enabled_seconds_total"}[5m])) > 0)

      # A worker is a CPU, thread or cgroup, or a whole target where packets are known only in total.
      - record: worker:pmu_packets:rate5m
        expr: |
          rate({__name__=~"pmu_(cpu|thread|cgroup)_packets_total"}[5m])
          or on (job, instance, target) rate(pmu_target_packets_total[5m])
      - record: worker:pmu_cycles_per_packet:ratio_rate5m
        expr: |
          sum without (bundle, core_type, mode)
            (rate({__name__=~"pmu_(cpu|thread|cgroup)_cycles_total", bundle="inst-and-clock"}[5m]))
          / (worker:pmu_packets:rate5m > 0)
          or
          sum without (bundle, core_type, mode, cpu, process, thread, tid, cgroup, pod_uid, container_id)
            (rate({__name__=~"pmu_(cpu|thread|cgroup)_cycles_total", bundle="inst-and-clock"}[5m]))
          / (worker:pmu_packets:rate5m > 0)

  - name: pmu_exporter.alerts
    rules:
      # Only one that counted within the last day, so a machine that never had a PMU is quiet.
      - alert: PmuBundleStoppedCounting
        expr: |
          pmu_bundle_status{status!~"ok|user_only|partial|stopped"}
          and ignoring (status) max_over_time(pmu_bundle_up[1d]) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.bundle }} on {{ $labels.target }} of {{ $labels.instance }} stopped counting: {{ $labels.status }}"
          action: The host's status page, or pmu_exporter show active-bundle, gives the cause and the fix.

      # A bundle that counts nowhere has the alert above.
      - alert: PmuInstancesMissing
        expr: |
          pmu_bundle_instances{state="missing"} > 0
          and ignoring (state) pmu_bundle_up == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.bundle }} on {{ $labels.target }} of {{ $labels.instance }} misses {{ $value }} instances, so its sums are too low"
          action: The host's status page, or pmu_exporter show active-bundle, names the limit or the cause.

      - alert: PmuHeavyMultiplexing
        expr: bundle:pmu_running:ratio_rate5m < 0.4
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.bundle }} on {{ $labels.target }} of {{ $labels.instance }} has the counters {{ $value | humanizePercentage }} of the time"
          action: Give the host fewer hardware bundles, or end the other program that counts. pmu_exporter doctor shows what is free.

      - alert: PmuAvx512License
        expr: target:pmu_license_residency:ratio_rate5m{level="2"} > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} of {{ $labels.instance }} spends {{ $value | humanizePercentage }} of its cycles in the AVX-512 license"
          action: Find the code with core-power on a threads target. Build it with 256-bit vectors, or move it off cores that need their frequency.

      # A polling worker's cost per packet also rises when its load falls, which is no fault.
      - alert: PmuCyclesPerPacketRose
        expr: |
          worker:pmu_cycles_per_packet:ratio_rate5m
            > 1.25 * quantile_over_time(0.5, worker:pmu_cycles_per_packet:ratio_rate5m[1d])
          and worker:pmu_packets:rate5m > 0.9 * quantile_over_time(0.5, worker:pmu_packets:rate5m[1d])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} of {{ $labels.instance }} takes {{ $value | humanize }} cycles for each packet, over a quarter more than usual"
          action: Look for a new release or a larger table. On the host, try pmu_exporter set bundle topdown, then show statistics.

      - alert: PmuPacketSourceDown
        expr: pmu_packet_source_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The packet source of {{ $labels.target }} on {{ $labels.instance }} is down"
          action: Check that the dataplane runs. pmu_exporter doctor, run as the exporter's user, gives the cause.

      - alert: PmuReloadFailed
        expr: pmu_exporter_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not reload, and will not start with these files"
          action: pmu_exporter reload prints the file, line and fault. The old configuration is still in force.
