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

      # The share of its time for which a bundle had the counters. A wider pattern would take in a user's
      # counter of a like name, and `rate` fails on two series that differ only by name.
      - record: bundle:pmu_running:ratio_rate5m
        expr: |
          sum without (cpu, process, thread, tid, cgroup, pod_uid, container_id, socket, unit, code_region)
            (rate({__name__=~"pmu_(cpu|thread|process|cgroup|uncore|region)_running_seconds_total"}[5m]))
          / (sum without (cpu, process, thread, tid, cgroup, pod_uid, container_id, socket, unit, code_region)
            (rate({__name__=~"pmu_(cpu|thread|process|cgroup|uncore|region)_enabled_seconds_total"}[5m])) > 0)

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
          sum by (job, instance, target)
            (rate({__name__=~"pmu_(cpu|thread|cgroup|process)_cycles_total", bundle="inst-and-clock"}[5m]))
          / on (job, instance, target) group_right ()
            (worker:pmu_packets:rate5m > 0 and pmu_target_packets_total)

      # From the dataplane's own counts. These have a series for each worker, and one for the whole
      # target. A division keeps those for which the packets are known too.
      - record: worker:pmu_work_ticks:rate5m
        expr: |
          sum without (bundle)
            (rate({__name__=~"pmu_(cpu|thread|target)_work_ticks_total", bundle="worker-load"}[5m]))
      - record: worker:pmu_load:ratio_rate5m
        expr: |
          worker:pmu_work_ticks:rate5m
          / (sum without (bundle)
            (rate({__name__=~"pmu_(cpu|thread|target)_loop_ticks_total", bundle="worker-load"}[5m])) > 0)
      # The load as a share of the time for which nothing else had the worker's CPU.
      - record: worker:pmu_busy:ratio_rate5m
        expr: |
          worker:pmu_work_ticks:rate5m
          / (sum without (bundle) (
              rate({__name__=~"pmu_(cpu|thread|target)_loop_ticks_total", bundle="worker-load"}[5m])
              - rate({__name__=~"pmu_(cpu|thread|target)_wait_ticks_total", bundle="worker-load"}[5m])
            ) > 0)
          or worker:pmu_load:ratio_rate5m
      # From the gauge, since VPP counts its packets at once and its polls only at each refresh.
      - record: worker:pmu_packets_per_poll:avg5m
        expr: |
          sum without (bundle)
            (avg_over_time({__name__=~"pmu_(cpu|thread|target)_packets_per_poll", bundle="worker-load"}[5m]))
      - record: worker:pmu_polls:rate5m
        expr: |
          sum without (bundle)
            (rate({__name__=~"pmu_(cpu|thread|target)_polls_total", bundle="worker-load"}[5m]))
      - record: worker:pmu_work_ticks_per_packet:ratio_rate5m
        expr: worker:pmu_work_ticks:rate5m / (worker:pmu_packets:rate5m > 0)
      - record: worker:pmu_dropped_packets:rate5m
        expr: |
          sum without (bundle)
            (rate({__name__=~"pmu_(cpu|thread|target)_dropped_packets_total", bundle="worker-load"}[5m]))
      - record: worker:pmu_drops:ratio_rate5m
        expr: |
          worker:pmu_dropped_packets:rate5m
          / (worker:pmu_dropped_packets:rate5m + worker:pmu_packets:rate5m > 0)
          or
          worker:pmu_dropped_packets:rate5m
          / ((worker:pmu_dropped_packets:rate5m and ignoring (bundle) pmu_target_dropped_packets_total)
            + on (job, instance, target) group_left () sum by (job, instance, target) (worker:pmu_packets:rate5m)
            > 0)
      - record: node:pmu_work_ticks_per_packet:ratio_rate5m
        expr: |
          sum without (bundle, thread) (rate(pmu_region_work_ticks_total{bundle="worker-load"}[5m]))
          / (sum without (thread) (
              rate(pmu_region_packets_total[5m]) and ignoring (bundle) pmu_region_work_ticks_total
            ) > 0)

  # Each cgroup's rates with its names, and their sums. Two targets may count the same work, so `target` stays.
  - name: pmu_exporter.workloads
    rules:
      - record: cgroup:pmu_cycles:rate5m
        expr: |
          sum without (bundle, core_type, mode) (rate(pmu_cgroup_cycles_total{bundle="inst-and-clock"}[5m]))
          * on (job, instance, target, cgroup) group_left (namespace, pod, container, unit, vm) pmu_cgroup_info
      - record: cgroup:pmu_instructions:rate5m
        expr: |
          sum without (bundle, core_type, mode) (rate(pmu_cgroup_instructions_total{bundle="inst-and-clock"}[5m]))
          * on (job, instance, target, cgroup) group_left (namespace, pod, container, unit, vm) pmu_cgroup_info
      - record: cgroup:pmu_l3_misses:rate5m
        expr: |
          max without (bundle) (sum without (core_type, mode)
            (rate(pmu_cgroup_l3_misses_total{bundle=~"last-level-cache|cache-hierarchy"}[5m])))
          * on (job, instance, target, cgroup) group_left (namespace, pod, container, unit, vm) pmu_cgroup_info

      # Across hosts.
      - record: namespace:pmu_cycles:rate5m
        expr: sum by (job, target, namespace) (cgroup:pmu_cycles:rate5m{pod!=""})
      - record: namespace:pmu_l3_misses:rate5m
        expr: sum by (job, target, namespace) (cgroup:pmu_l3_misses:rate5m{pod!=""})
      - record: namespace:pmu_ipc:ratio_rate5m
        expr: |
          sum by (job, target, namespace) (cgroup:pmu_instructions:rate5m{pod!=""})
          / (namespace:pmu_cycles:rate5m > 0)

      - record: pod:pmu_cycles:rate5m
        expr: sum by (job, instance, target, namespace, pod) (cgroup:pmu_cycles:rate5m{pod!=""})
      - record: pod:pmu_l3_misses:rate5m
        expr: sum by (job, instance, target, namespace, pod) (cgroup:pmu_l3_misses:rate5m{pod!=""})
      - record: pod:pmu_ipc:ratio_rate5m
        expr: |
          sum by (job, instance, target, namespace, pod) (cgroup:pmu_instructions:rate5m{pod!=""})
          / (pod:pmu_cycles:rate5m > 0)

      # Services and virtual machines. A pod's slices and scopes are left out.
      - record: unit:pmu_cycles:rate5m
        expr: sum by (job, instance, target, unit, vm) (cgroup:pmu_cycles:rate5m{unit!="", pod_uid=""})
      - record: unit:pmu_l3_misses:rate5m
        expr: sum by (job, instance, target, unit, vm) (cgroup:pmu_l3_misses:rate5m{unit!="", pod_uid=""})
      - record: unit:pmu_ipc:ratio_rate5m
        expr: |
          sum by (job, instance, target, unit, vm) (cgroup:pmu_instructions:rate5m{unit!="", pod_uid=""})
          / (unit:pmu_cycles:rate5m > 0)

  # These need no PMU. A workload is a pod, a virtual machine, a unit or else a cgroup, on one host.
  - name: pmu_exporter.cpu_time
    rules:
      # Each step that matches replaces the name so far. An ended cgroup keeps its name for as long as it has
      # a rate, and a pod's name may have come after its first scrape.
      - record: cgroup:pmu_workload:info
        expr: |
          max without (path) (label_replace(label_replace(label_replace(label_replace(
            label_join(
              topk by (job, instance, target, cgroup) (1, last_over_time(pmu_cgroup_info{pod!=""}[5m]))
              or on (job, instance, target, cgroup)
              topk by (job, instance, target, cgroup) (1, last_over_time(pmu_cgroup_info[5m])),
              "path", "/", "namespace", "pod"),
            "workload", "$1", "cgroup", "(.+)"),
            "workload", "$1", "unit", "(.+)"),
            "workload", "$1", "path", "(.+/.+)"),
            "workload", "$1", "vm", "(.+)"))
      - record: workload:pmu_used_cpus:rate5m
        expr: |
          sum without (bundle, cgroup, pod_uid, container_id) (
            rate(pmu_cgroup_used_seconds_total{bundle="cpu-time"}[5m])
            * on (job, instance, target, cgroup) group_left (workload, namespace) cgroup:pmu_workload:info)
      - record: workload:pmu_wait_cpus:rate5m
        expr: |
          sum without (bundle, cgroup, pod_uid, container_id) (
            rate(pmu_cgroup_wait_seconds_total{bundle="cpu-time"}[5m])
            * on (job, instance, target, cgroup) group_left (workload, namespace) cgroup:pmu_workload:info)
      - record: workload:pmu_throttled_cpus:rate5m
        expr: |
          sum without (bundle, cgroup, pod_uid, container_id) (
            rate(pmu_cgroup_throttled_seconds_total{bundle="cpu-time"}[5m])
            * on (job, instance, target, cgroup) group_left (workload, namespace) cgroup:pmu_workload:info)
      - record: workload:pmu_wait:ratio_rate5m
        expr: workload:pmu_wait_cpus:rate5m / (workload:pmu_used_cpus:rate5m + workload:pmu_wait_cpus:rate5m > 0)
      - record: workload:pmu_throttled:ratio_rate5m
        expr: |
          workload:pmu_throttled_cpus:rate5m
          / (workload:pmu_used_cpus:rate5m + workload:pmu_throttled_cpus:rate5m > 0)

      # A culprit that is a cgroup gets its workload's name. The others keep theirs.
      - record: workload:pmu_wait_by_culprit:rate5m
        expr: |
          sum without (name) (label_replace(sum without (bundle, cgroup, pod_uid, container_id, culprit) (
            (
              rate(pmu_cgroup_wait_by_culprit_seconds_total{bundle="cpu-neighbours"}[5m])
                * on (job, instance, target, culprit) group_left (name) label_replace(label_replace(
                  cgroup:pmu_workload:info, "culprit", "$1", "cgroup", "(.+)"), "name", "$1", "workload", "(.+)")
              or ignoring (name) label_replace(
                rate(pmu_cgroup_wait_by_culprit_seconds_total{bundle="cpu-neighbours"}[5m]), "name", "$1", "culprit", "(.+)")
            ) * on (job, instance, target, cgroup) group_left (workload, namespace) cgroup:pmu_workload:info
          ), "culprit", "$1", "name", "(.+)"))

      # Across hosts and releases: an app is a workload without the endings that Kubernetes gives its pods.
      - record: app:pmu_kernel_entries:rate5m
        expr: |
          sum by (job, target, app, kind) (label_replace(label_replace(
            (
              label_replace(rate(pmu_cgroup_minor_faults_total{bundle="page-faults"}[5m]), "kind", "minor_faults", "", "")
              or label_replace(rate(pmu_cgroup_major_faults_total{bundle="page-faults"}[5m]), "kind", "major_faults", "", "")
              or label_replace(rate(pmu_cgroup_syscalls_total{bundle="syscalls"}[5m]), "kind", "syscalls", "", "")
            ) * on (job, instance, target, cgroup) group_left (workload, namespace) cgroup:pmu_workload:info,
            "app", "$1", "workload", "(.+)"),
            "app", "$1", "workload", "(.+?)(-[^aeiouy-]{6,10})?-([^aeiouy.-]{5}|[0-9]+)"))

  - name: pmu_exporter.alerts
    rules:
      # Only one that counted within the last day, so a machine that never had a PMU is quiet. So are a
      # job that has ended, and a bundle that has made room as give_up says.
      - alert: PmuBundleStoppedCounting
        expr: |
          pmu_bundle_status{status!~"ok|user_only|partial|stopped"}
          and ignoring (status) max_over_time(pmu_bundle_up[1d]) == 1
          unless ignoring (status, cause) pmu_bundle_problem{cause="given_up"}
          unless (
            pmu_bundle_status{status="no_match"}
            unless ignoring (status, cause) pmu_bundle_problem{cause!~"nothing_selected|no_pidfile"}
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The bundle {{ $labels.bundle }} of target {{ $labels.target }} on {{ $labels.instance }} stopped counting: {{ $labels.status }}"
          action: Open the host's status page, or run `pmu_exporter show active-bundle` on the host. Both give the cause and the fix.

      # A bundle that counts nowhere has the alert above.
      - alert: PmuInstancesMissing
        expr: |
          pmu_bundle_instances{state="missing"} > 0
          and ignoring (state) pmu_bundle_up == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The bundle {{ $labels.bundle }} of target {{ $labels.target }} on {{ $labels.instance }} does not count {{ $value }} of its CPUs, threads or other instances, so its sums are too low"
          action: Open the host's status page, or run `pmu_exporter show active-bundle` on the host. Both say why the instances are missing.

      - alert: PmuWorkUncounted
        expr: increase(pmu_exporter_gaps_total[15m]) > 0
        labels: {severity: info}
        annotations:
          summary: "Target {{ $labels.target }} on {{ $labels.instance }} missed some work in the last 15 minutes, so its sums over that time are too low"
          action: Query `max_over_time(pmu_bundle_problem[20m])` for the cause. The exporter's log has a message with the fix.

      # Under max_overhead a probe reads only some calls, and a small share is what was asked for.
      - alert: PmuHeavyMultiplexing
        expr: |
          bundle:pmu_running:ratio_rate5m < 0.4
          unless on (job, instance, target) pmu_probe_max_overhead_ratio
          # On many CPUs topdown alone takes several turns, which leaves each bundle as little as a sixth.
          unless (bundle:pmu_running:ratio_rate5m > 0.15 and on (job, instance) bundle:pmu_running:ratio_rate5m{bundle="topdown"})
          # So do the bundles of uncore units, whose turns interrupt only one CPU of a socket.
          unless (bundle:pmu_running:ratio_rate5m > 0.15 and on (job, instance, target) pmu_uncore_enabled_seconds_total)
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "The bundle {{ $labels.bundle }} of target {{ $labels.target }} on {{ $labels.instance }} has the PMU's counters only {{ $value | humanizePercentage }} of the time, so its totals are rough estimates"
          action: Give the host fewer hardware bundles, or stop any other program that uses the PMU. `pmu_exporter doctor` shows how many counters are free.

      # It is quiet for a workload that hardly runs, and for one that mostly waits for its own threads. A limit
      # comes first, since it leaves little runnable time against which a wait looks long.
      - alert: PmuWorkloadStarved
        expr: |
          label_replace(
            workload:pmu_throttled:ratio_rate5m > 0.25 and workload:pmu_throttled_cpus:rate5m > 0.05,
            "by", "limit", "", "")
          or ignoring (by) label_replace(
            workload:pmu_wait:ratio_rate5m > 0.25 and workload:pmu_wait_cpus:rate5m > 0.05
            unless ignoring (culprit) workload:pmu_wait_by_culprit:rate5m{culprit="self"}
              > ignoring (culprit) sum without (culprit) (workload:pmu_wait_by_culprit:rate5m{culprit!~"self|unknown"}),
            "by", "neighbours", "", "")
        for: 15m
        labels: {severity: info}
        annotations:
          summary: >-
            {{ $labels.workload }} on {{ $labels.instance }} loses {{ $value | humanizePercentage }} of the CPU time that it wants
            {{- if eq $labels.by "limit" }} to its own CPU limit{{ else }} by waiting for a CPU
            {{- range printf "topk(1, workload:pmu_wait_by_culprit:rate5m{instance=%q, target=%q, workload=%q, culprit!~'self|unknown'})"
            $labels.instance $labels.target $labels.workload | query }}, mostly held by
            {{ if eq .Labels.culprit "other" }}work that the target does not name{{ else }}{{ .Labels.culprit }}{{ end }}{{ end }}{{ end }}
          action: At its own limit, raise the limit or run fewer threads. Against neighbours, raise its CPU request or weight, or move the culprit. The Workloads dashboard shows both.

      - alert: PmuAvx512License
        expr: target:pmu_license_residency:ratio_rate5m{level="2"} > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Target {{ $labels.target }} on {{ $labels.instance }} spends {{ $value | humanizePercentage }} of its cycles in the AVX-512 license, which lowers the frequency"
          action: To find the program, count the bundle core-power on a target with threads. Then build that program with 256-bit vectors, or move it to cores that may run slower.

      # A poller uses all of its cycles whatever a packet costs, so its work ticks count where it has
      # them. Either cost also rises when the traffic falls or its batches shrink, which is no fault. And
      # on a nearly idle CPU, a few packets are charged with whatever else runs there.
      - alert: PmuCyclesPerPacketRose
        expr: |
          (
            (
              worker:pmu_work_ticks_per_packet:ratio_rate5m
                > 1.25 * quantile_over_time(0.5, worker:pmu_work_ticks_per_packet:ratio_rate5m[1d])
              unless worker:pmu_load:ratio_rate5m < 0.05
            ) or (
              worker:pmu_cycles_per_packet:ratio_rate5m
                > 1.25 * quantile_over_time(0.5, worker:pmu_cycles_per_packet:ratio_rate5m[1d])
              and worker:pmu_cycles_per_packet:ratio_rate5m * worker:pmu_packets:rate5m > 1e8
              unless worker:pmu_work_ticks_per_packet:ratio_rate5m
            )
          )
          and worker:pmu_packets:rate5m > 0.9 * quantile_over_time(0.5, worker:pmu_packets:rate5m[1d])
          and worker:pmu_packets:rate5m > 10000
          unless worker:pmu_packets_per_poll:avg5m < 0.9 * quantile_over_time(0.5, worker:pmu_packets_per_poll:avg5m[1d])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ with $labels.cpu }}CPU {{ . }} of {{ end }}{{ with $labels.thread }}{{ . }} of {{ end }}{{ with $labels.cgroup }}{{ . }} of {{ end }}target {{ $labels.target }} on {{ $labels.instance }} takes {{ $value | humanize }} ticks or cycles for each packet, over a quarter more than its median of the last day"
          action: Check whether the dataplane has a new release, a new feature or a larger table. For VPP, the Dataplane dashboard shows which graph node costs more than before.

      # A worker has no empty poll long before it is full. From then on it gains room only by spreading
      # the fixed cost of a poll over more packets. So it is near its limit once its polls are large or
      # long. A mean batch that is a whole number is the most that a poll can take. DPDK tells no polls.
      - alert: PmuWorkerOverloaded
        expr: |
          (worker:pmu_busy:ratio_rate5m{cpu!=""} > 0.85 or worker:pmu_busy:ratio_rate5m{thread!=""} > 0.85)
          and (
            worker:pmu_packets_per_poll:avg5m >= 16
            or worker:pmu_load:ratio_rate5m / (worker:pmu_polls:rate5m > 0) >= 20e-6
            or abs(worker:pmu_packets_per_poll:avg5m - round(worker:pmu_packets_per_poll:avg5m)) < 0.002
            or (worker:pmu_busy:ratio_rate5m > 0.9 unless worker:pmu_packets_per_poll:avg5m)
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ with $labels.cpu }}CPU {{ . }} of {{ end }}{{ with $labels.thread }}{{ . }} of {{ end }}target {{ $labels.target }} on {{ $labels.instance }} spends {{ $value | humanizePercentage }} of its time on packets, and may soon drop some"
          action: Look for drops in the Dataplane dashboard. If other workers have a lower load, move some queues to them. Otherwise add a worker.

      # The whole target's figure fires only if none of its workers does.
      - alert: PmuPacketsDropped
        expr: |
          (
            worker:pmu_drops:ratio_rate5m{cpu!=""} > 0.001
            or worker:pmu_drops:ratio_rate5m{thread!=""} > 0.001
            or on (job, instance, target) worker:pmu_drops:ratio_rate5m > 0.001
          )
          and worker:pmu_dropped_packets:rate5m > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ with $labels.cpu }}CPU {{ . }} of {{ end }}{{ with $labels.thread }}{{ . }} of {{ end }}target {{ $labels.target }} on {{ $labels.instance }} loses {{ $value | humanizePercentage }} of its packets before a worker takes them"
          action: If the load is high, add a worker. If it is low, look for bursts of traffic with sample_interval, too few buffers, or something that takes the worker's core. The bundle interruptions names that.

      - alert: PmuPacketSourceDown
        expr: pmu_packet_source_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The exporter on {{ $labels.instance }} cannot read the packet source of target {{ $labels.target }}"
          action: Check that the dataplane is running. If it is, run `pmu_exporter doctor` as the exporter's user to see why the exporter cannot read from it.

      - alert: PmuReloadFailed
        expr: pmu_exporter_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The exporter on {{ $labels.instance }} refused its new configuration, and would fail to restart with it"
          action: Run `pmu_exporter reload` on the host to see the file, line and fault. The old configuration stays in force until a reload succeeds.
