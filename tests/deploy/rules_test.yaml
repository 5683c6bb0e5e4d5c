# For `promtool test rules`. The instance "bad" fires each alert, and the others stay quiet.
rule_files: [../../deploy/prometheus/rules.yaml]
evaluation_interval: 1m
tests:
  - name: a bundle that stops, unlike one that never had a PMU or was stopped by hand
    interval: 1m
    input_series:
      - {series: 'pmu_bundle_up{instance="bad",target="t",bundle="b"}', values: 1x9 0x30}
      - {series: 'pmu_bundle_status{instance="bad",target="t",bundle="b",status="not_scheduled"}', values: _x10 1x30}
      - {series: 'pmu_bundle_up{instance="vm",target="t",bundle="b"}', values: 0x40}
      - {series: 'pmu_bundle_status{instance="vm",target="t",bundle="b",status="no_pmu"}', values: 1x40}
      - {series: 'pmu_bundle_up{instance="manual",target="t",bundle="b"}', values: 1x9 0x30}
      - {series: 'pmu_bundle_status{instance="manual",target="t",bundle="b",status="stopped"}', values: _x10 1x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: PmuBundleStoppedCounting}
      - eval_time: 30m
        alertname: PmuBundleStoppedCounting
        exp_alerts:
          - exp_labels: {instance: bad, target: t, bundle: b, status: not_scheduled, severity: warning}
            exp_annotations:
              summary: "The bundle b of target t on bad stopped counting: not_scheduled"
              action: Open the host's status page, or run `pmu_exporter show active-bundle` on the host. Both give the cause and the fix.

  - name: missing instances, unlike a gap in one scrape or a bundle that counts nowhere
    interval: 1m
    input_series:
      - {series: 'pmu_bundle_up{instance="bad",target="t",bundle="b"}', values: 1x30}
      - {series: 'pmu_bundle_instances{instance="bad",target="t",bundle="b",state="counting"}', values: 104x30}
      - {series: 'pmu_bundle_instances{instance="bad",target="t",bundle="b",state="missing"}', values: 226x30}
      - {series: 'pmu_bundle_up{instance="gap",target="t",bundle="b"}', values: 1x30}
      - {series: 'pmu_bundle_instances{instance="gap",target="t",bundle="b",state="missing"}', values: 0x18 1 1 0x10}
      - {series: 'pmu_bundle_up{instance="vm",target="t",bundle="b"}', values: 0x30}
      - {series: 'pmu_bundle_instances{instance="vm",target="t",bundle="b",state="missing"}', values: 2x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: PmuInstancesMissing
        exp_alerts:
          - exp_labels: {instance: bad, target: t, bundle: b, state: missing, severity: warning}
            exp_annotations:
              summary: The bundle b of target t on bad does not count 226 of its CPUs, threads or other instances, so its sums are too low
              action: Open the host's status page, or run `pmu_exporter show active-bundle` on the host. Both say why the instances are missing.

  - name: a new gap, unlike old ones or a restart
    interval: 1m
    input_series:
      - {series: 'pmu_exporter_gaps_total{instance="bad",target="t"}', values: 0x18 1x30}
      - {series: 'pmu_exporter_gaps_total{instance="old",target="t"}', values: 7x50}
      - {series: 'pmu_exporter_gaps_total{instance="restarted",target="t"}', values: 7x18 0x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: PmuWorkUncounted
        exp_alerts:
          - exp_labels: {instance: bad, target: t, severity: info}
            exp_annotations:
              summary: Target t on bad missed some work in the last 15 minutes, so its sums over that time are too low
              action: Query `max_over_time(pmu_bundle_problem[20m])` for the cause. The exporter's log has a message with the fix.
      - {eval_time: 40m, alertname: PmuWorkUncounted}

  - name: multiplexing, unlike a full share or an idle thread
    interval: 1m
    input_series:
      - {series: 'pmu_cpu_enabled_seconds_total{instance="bad",target="t",bundle="b",cpu="0"}', values: 0+60x60}
      - {series: 'pmu_cpu_running_seconds_total{instance="bad",target="t",bundle="b",cpu="0"}', values: 0+15x60}
      # A user's own counter, whose name ends as the bundle's running time does.
      - {series: 'pmu_cpu_guest_running_seconds_total{instance="bad",target="t",bundle="b",cpu="0"}', values: 0+60x60}
      - {series: 'pmu_cpu_enabled_seconds_total{instance="good",target="t",bundle="b",cpu="0"}', values: 0+60x60}
      - {series: 'pmu_cpu_running_seconds_total{instance="good",target="t",bundle="b",cpu="0"}', values: 0+60x60}
      - {series: 'pmu_thread_enabled_seconds_total{instance="idle",target="t",bundle="b",thread="w"}', values: 0x60}
      - {series: 'pmu_thread_running_seconds_total{instance="idle",target="t",bundle="b",thread="w"}', values: 0x60}
      - {series: 'pmu_cpu_enabled_seconds_total{instance="split",target="t",bundle="topdown",cpu="0"}', values: 0+60x60}
      - {series: 'pmu_cpu_running_seconds_total{instance="split",target="t",bundle="topdown",cpu="0"}', values: 0+12x60}
      - {series: 'pmu_region_enabled_seconds_total{instance="sampled",target="t",bundle="b",code_region="r"}', values: 0+60x60}
      - {series: 'pmu_region_running_seconds_total{instance="sampled",target="t",bundle="b",code_region="r"}', values: 0+1x60}
      - {series: 'pmu_probe_max_overhead_ratio{instance="sampled",target="t"}', values: 0.02x60}
    alert_rule_test:
      - eval_time: 45m
        alertname: PmuHeavyMultiplexing
        exp_alerts:
          - exp_labels: {instance: bad, target: t, bundle: b, severity: info}
            exp_annotations:
              summary: The bundle b of target t on bad has the PMU's counters only 25% of the time, so its totals are rough estimates
              action: Give the host fewer hardware bundles, or stop any other program that uses the PMU. `pmu_exporter doctor` shows how many counters are free.

  # CPUs 0 and 2 are one core. Counted twice, its level 2 would be 40 in 300 instead of 20 in 200.
  - name: the AVX-512 license, once for each core
    interval: 1m
    input_series:
      - {series: 'pmu_cpu_info{instance="bad",cpu="0",socket="0",core="0"}', values: 1x30}
      - {series: 'pmu_cpu_info{instance="bad",cpu="1",socket="0",core="1"}', values: 1x30}
      - {series: 'pmu_cpu_info{instance="bad",cpu="2",socket="0",core="0"}', values: 1x30}
      - {series: 'pmu_cpu_license0_cycles_total{instance="bad",target="t",cpu="0"}', values: 0+80x30}
      - {series: 'pmu_cpu_license0_cycles_total{instance="bad",target="t",cpu="1"}', values: 0+100x30}
      - {series: 'pmu_cpu_license0_cycles_total{instance="bad",target="t",cpu="2"}', values: 0+80x30}
      - {series: 'pmu_cpu_license2_cycles_total{instance="bad",target="t",cpu="0"}', values: 0+20x30}
      - {series: 'pmu_cpu_license2_cycles_total{instance="bad",target="t",cpu="2"}', values: 0+20x30}
      - {series: 'pmu_cpu_info{instance="good",cpu="0",socket="0",core="0"}', values: 1x30}
      - {series: 'pmu_cpu_license0_cycles_total{instance="good",target="t",cpu="0"}', values: 0+99x30}
      - {series: 'pmu_cpu_license2_cycles_total{instance="good",target="t",cpu="0"}', values: 0+1x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: PmuAvx512License
        exp_alerts:
          - exp_labels: {instance: bad, target: t, level: "2", severity: warning}
            exp_annotations:
              summary: Target t on bad spends 10% of its cycles in the AVX-512 license, which lowers the frequency
              action: To find the program, count the bundle core-power on a target with threads. Then build that program with 256-bit vectors, or move it to cores that may run slower.

  # A poller at 2 GHz has 1.2e11 cycles and loop ticks a minute, whatever it does. At 1 Mpps, a packet
  # of "bad" goes from 800 ticks to 1,600. At "night" the rate falls to a third, and the smaller frames
  # cost 1,600 too. "idle" has 20,000 packets a second, whose cost doubles on 3% of its time.
  - name: a poller whose packets get dearer, unlike one whose load fell or that is nearly idle
    interval: 1m
    input_series:
      - {series: 'pmu_thread_cycles_total{instance="bad",target="t",thread="w",bundle="inst-and-clock"}', values: 0+1.2e11x141}
      - {series: 'pmu_thread_loop_ticks_total{instance="bad",target="t",thread="w",bundle="worker-load"}', values: 0+1.2e11x141}
      - {series: 'pmu_thread_work_ticks_total{instance="bad",target="t",thread="w",bundle="worker-load"}', values: 0+4.8e10x100 4.896e12+9.6e10x40}
      - {series: 'pmu_thread_packets_total{instance="bad",target="t",thread="w"}', values: 0+6e7x141}
      - {series: 'pmu_thread_cycles_total{instance="bad",target="t",thread="sound",bundle="inst-and-clock"}', values: 0+1.2e11x141}
      - {series: 'pmu_thread_loop_ticks_total{instance="bad",target="t",thread="sound",bundle="worker-load"}', values: 0+1.2e11x141}
      - {series: 'pmu_thread_work_ticks_total{instance="bad",target="t",thread="sound",bundle="worker-load"}', values: 0+4.8e10x141}
      - {series: 'pmu_thread_packets_total{instance="bad",target="t",thread="sound"}', values: 0+6e7x141}
      - {series: 'pmu_thread_cycles_total{instance="night",target="t",thread="w",bundle="inst-and-clock"}', values: 0+1.2e11x141}
      - {series: 'pmu_thread_loop_ticks_total{instance="night",target="t",thread="w",bundle="worker-load"}', values: 0+1.2e11x141}
      - {series: 'pmu_thread_work_ticks_total{instance="night",target="t",thread="w",bundle="worker-load"}', values: 0+7.2e10x100 7.248e12+4.8e10x40}
      - {series: 'pmu_thread_packets_total{instance="night",target="t",thread="w"}', values: 0+9e7x100 9.03e9+3e7x40}
      - {series: 'pmu_thread_cycles_total{instance="idle",target="t",thread="w",bundle="inst-and-clock"}', values: 0+1.2e11x141}
      - {series: 'pmu_thread_loop_ticks_total{instance="idle",target="t",thread="w",bundle="worker-load"}', values: 0+1.2e11x141}
      - {series: 'pmu_thread_work_ticks_total{instance="idle",target="t",thread="w",bundle="worker-load"}', values: 0+1.8e9x100 1.836e11+3.6e9x40}
      - {series: 'pmu_thread_packets_total{instance="idle",target="t",thread="w"}', values: 0+1.2e6x141}
    alert_rule_test:
      - {eval_time: 95m, alertname: PmuCyclesPerPacketRose}
      - {eval_time: 130m, alertname: PmuWorkerOverloaded}
      - eval_time: 130m
        alertname: PmuCyclesPerPacketRose
        exp_alerts:
          - exp_labels: {instance: bad, target: t, thread: w, severity: warning}
            exp_annotations:
              summary: w of target t on bad takes 1.6k ticks or cycles for each packet, over a quarter more than its median of the last day
              action: &rose Check whether the dataplane has a new release, a new feature or a larger table. For VPP, the Dataplane dashboard shows which graph node costs more than before.

  # "bad" forwards 200,000 packets a second in the kernel. "idle" gets 50, and starts a backup.
  - name: dearer packets on a CPU that halts, unlike a nearly idle one with other work
    interval: 1m
    input_series:
      - {series: 'pmu_cpu_cycles_total{instance="bad",target="t",bundle="inst-and-clock",cpu="3"}', values: 0+3.6e10x100 3.672e12+7.2e10x40}
      - {series: 'pmu_cpu_packets_total{instance="bad",target="t",cpu="3"}', values: 0+1.2e7x141}
      - {series: 'pmu_cpu_cycles_total{instance="idle",target="t",bundle="inst-and-clock",cpu="3"}', values: 0+6e8x100 1.2e11+6e10x40}
      - {series: 'pmu_cpu_packets_total{instance="idle",target="t",cpu="3"}', values: 0+3000x141}
    alert_rule_test:
      - eval_time: 130m
        alertname: PmuCyclesPerPacketRose
        exp_alerts:
          - exp_labels: {instance: bad, target: t, cpu: "3", severity: warning}
            exp_annotations:
              summary: CPU 3 of target t on bad takes 6k ticks or cycles for each packet, over a quarter more than its median of the last day
              action: *rose

  # DPDK without queues: the packets are known only for all workers together.
  - name: dearer packets on a whole target, unlike a nearly idle one
    interval: 1m
    input_series:
      - {series: 'pmu_thread_work_ticks_total{instance="bad",target="t",bundle="worker-load",thread="w"}', values: 0+4.8e10x100 4.896e12+9.6e10x40}
      - {series: 'pmu_target_work_ticks_total{instance="bad",target="t",bundle="worker-load"}', values: 0+4.8e10x100 4.896e12+9.6e10x40}
      - {series: 'pmu_target_packets_total{instance="bad",target="t"}', values: 0+6e7x141}
      - {series: 'pmu_target_work_ticks_total{instance="idle",target="t",bundle="worker-load"}', values: 0+4.8e8x100 4.896e10+9.6e8x40}
      - {series: 'pmu_target_loop_ticks_total{instance="idle",target="t",bundle="worker-load"}', values: 0+2.4e11x141}
      - {series: 'pmu_target_packets_total{instance="idle",target="t"}', values: 0+1.2e6x141}
    alert_rule_test:
      - eval_time: 130m
        alertname: PmuCyclesPerPacketRose
        exp_alerts:
          - exp_labels: {instance: bad, target: t, severity: warning}
            exp_annotations:
              summary: target t on bad takes 1.6k ticks or cycles for each packet, over a quarter more than its median of the last day
              action: *rose

  # The workers of "shared" poll the same ports, so only their target has drops. `queue` is a named group.
  - name: a saturated worker and its drops, unlike a stray drop
    interval: 1m
    input_series:
      - {series: 'pmu_cpu_work_ticks_total{instance="bad",target="t",bundle="worker-load",cpu="2"}', values: 0+1.176e11x30}
      - {series: 'pmu_cpu_loop_ticks_total{instance="bad",target="t",bundle="worker-load",cpu="2"}', values: 0+1.2e11x30}
      - {series: 'pmu_cpu_packets_total{instance="bad",target="t",cpu="2"}', values: 0+5.4e8x30}
      - {series: 'pmu_cpu_dropped_packets_total{instance="bad",target="t",bundle="worker-load",cpu="2"}', values: 0+6e7x30}
      - {series: 'pmu_target_work_ticks_total{instance="bad",target="t",bundle="worker-load"}', values: 0+1.176e11x30}
      - {series: 'pmu_target_loop_ticks_total{instance="bad",target="t",bundle="worker-load"}', values: 0+1.2e11x30}
      - {series: 'pmu_target_dropped_packets_total{instance="bad",target="t",bundle="worker-load"}', values: 0+6e7x30}
      - {series: 'pmu_thread_packets_total{instance="shared",target="t",thread="a",queue="0"}', values: 0+4.8e8x30}
      - {series: 'pmu_thread_packets_total{instance="shared",target="t",thread="b",queue="1"}', values: 0+9e7x30}
      - {series: 'pmu_target_dropped_packets_total{instance="shared",target="t",bundle="worker-load"}', values: 0+3e7x30}
      - {series: 'pmu_target_packets_total{instance="stray",target="t"}', values: 0+600x30}
      - {series: 'pmu_target_dropped_packets_total{instance="stray",target="t",bundle="worker-load"}', values: 0+6x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: PmuWorkerOverloaded
        exp_alerts:
          - exp_labels: {instance: bad, target: t, cpu: "2", severity: warning}
            exp_annotations:
              summary: CPU 2 of target t on bad spends 98% of its time on packets, and may soon drop some
              action: Look for drops in the Dataplane dashboard. If other workers have a lower load, move some queues to them. Otherwise add a worker.
      - eval_time: 25m
        alertname: PmuPacketsDropped
        exp_alerts:
          - exp_labels: {instance: bad, target: t, cpu: "2", severity: warning}
            exp_annotations:
              summary: CPU 2 of target t on bad loses 10% of its packets before a worker takes them
              action: &dropped If the load is high, add a worker. If it is low, look for bursts of traffic with sample_interval, too few buffers, or something that takes the worker's core. The bundle interruptions names that.
          - exp_labels: {instance: shared, target: t, severity: warning}
            exp_annotations:
              summary: target t on shared loses 5% of its packets before a worker takes them
              action: *dropped

  # All are busy all the time that they have. "shared" has half of its core.
  - name: a worker at its limit by large, long or capped polls, unlike one whose batch can still grow
    interval: 1m
    input_series:
      - {series: 'pmu_cpu_work_ticks_total{instance="shared",cpu="2",bundle="worker-load"}', values: 0+48x30}
      - {series: 'pmu_cpu_loop_ticks_total{instance="shared",cpu="2",bundle="worker-load"}', values: 0+100x30}
      - {series: 'pmu_cpu_wait_ticks_total{instance="shared",cpu="2",bundle="worker-load"}', values: 0+50x30}
      - {series: 'pmu_cpu_polls_total{instance="shared",cpu="2",bundle="worker-load"}', values: 0+6e6x30}
      - {series: 'pmu_cpu_packets_per_poll{instance="shared",cpu="2",bundle="worker-load"}', values: 30.5x30}
      - {series: 'pmu_cpu_work_ticks_total{instance="long",cpu="2",bundle="worker-load"}', values: 0+96x30}
      - {series: 'pmu_cpu_loop_ticks_total{instance="long",cpu="2",bundle="worker-load"}', values: 0+100x30}
      - {series: 'pmu_cpu_wait_ticks_total{instance="long",cpu="2",bundle="worker-load"}', values: 0+2x30}
      - {series: 'pmu_cpu_polls_total{instance="long",cpu="2",bundle="worker-load"}', values: 0+1.2e6x30}
      - {series: 'pmu_cpu_packets_per_poll{instance="long",cpu="2",bundle="worker-load"}', values: 2.5x30}
      - {series: 'pmu_cpu_work_ticks_total{instance="capped",cpu="2",bundle="worker-load"}', values: 0+96x30}
      - {series: 'pmu_cpu_loop_ticks_total{instance="capped",cpu="2",bundle="worker-load"}', values: 0+100x30}
      - {series: 'pmu_cpu_wait_ticks_total{instance="capped",cpu="2",bundle="worker-load"}', values: 0+2x30}
      - {series: 'pmu_cpu_polls_total{instance="capped",cpu="2",bundle="worker-load"}', values: 0+6e7x30}
      - {series: 'pmu_cpu_packets_per_poll{instance="capped",cpu="2",bundle="worker-load"}', values: 4x30}
      - {series: 'pmu_cpu_work_ticks_total{instance="roomy",cpu="2",bundle="worker-load"}', values: 0+96x30}
      - {series: 'pmu_cpu_loop_ticks_total{instance="roomy",cpu="2",bundle="worker-load"}', values: 0+100x30}
      - {series: 'pmu_cpu_wait_ticks_total{instance="roomy",cpu="2",bundle="worker-load"}', values: 0+2x30}
      - {series: 'pmu_cpu_polls_total{instance="roomy",cpu="2",bundle="worker-load"}', values: 0+6e7x30}
      - {series: 'pmu_cpu_packets_per_poll{instance="roomy",cpu="2",bundle="worker-load"}', values: 4.3x30}
    promql_expr_test:
      - eval_time: 25m
        expr: count by (instance) (ALERTS{alertname="PmuWorkerOverloaded"})
        exp_samples:
          - {labels: '{instance="shared"}', value: 1}
          - {labels: '{instance="long"}', value: 1}
          - {labels: '{instance="capped"}', value: 1}

  - name: dearer packets at the same rate are no fault if their batches have shrunk
    interval: 1m
    input_series:
      - {series: 'pmu_thread_work_ticks_total{instance="even",thread="w",bundle="worker-load"}', values: 0+4.8e10x100 4.896e12+9.6e10x40}
      - {series: 'pmu_thread_packets_total{instance="even",thread="w"}', values: 0+6e7x141}
      - {series: 'pmu_thread_packets_per_poll{instance="even",thread="w",bundle="worker-load"}', values: 20x100 2x40}
    alert_rule_test:
      - {eval_time: 130m, alertname: PmuCyclesPerPacketRose}

  # The mean of the two CPUs' own ratios would be 2.
  - name: ratios of summed rates
    interval: 1m
    input_series:
      - {series: 'pmu_cpu_cycles_total{target="t",bundle="inst-and-clock",cpu="0"}', values: 0+180x10}
      - {series: 'pmu_cpu_cycles_total{target="t",bundle="inst-and-clock",cpu="1"}', values: 0+60x10}
      - {series: 'pmu_cpu_instructions_total{target="t",bundle="inst-and-clock",cpu="0"}', values: 0+180x10}
      - {series: 'pmu_cpu_instructions_total{target="t",bundle="inst-and-clock",cpu="1"}', values: 0+180x10}
      - {series: 'pmu_target_packets_total{target="t"}', values: 0+30x10}
    promql_expr_test:
      - expr: round(target:pmu_cpu_ipc:ratio_rate5m, 0.5)
        eval_time: 10m
        exp_samples: [{labels: '{target="t",bundle="inst-and-clock"}', value: 1.5}]
      - expr: round(worker:pmu_cycles_per_packet:ratio_rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{target="t"}', value: 8}]

  - name: a source that is down and a reload that failed, unlike brief ones
    interval: 1m
    input_series:
      - {series: 'pmu_packet_source_up{instance="bad",target="t"}', values: 1 0x20}
      - {series: 'pmu_packet_source_up{instance="brief",target="t"}', values: 1x11 0x9}
      - {series: 'pmu_exporter_config_last_reload_successful{instance="bad"}', values: 1 0x20}
      - {series: 'pmu_exporter_config_last_reload_successful{instance="brief"}', values: 1x11 0x9}
    alert_rule_test:
      - eval_time: 15m
        alertname: PmuPacketSourceDown
        exp_alerts:
          - exp_labels: {instance: bad, target: t, severity: warning}
            exp_annotations:
              summary: The exporter on bad cannot read the packet source of target t
              action: Check that the dataplane is running. If it is, run `pmu_exporter doctor` as the exporter's user to see why the exporter cannot read from it.
      - eval_time: 15m
        alertname: PmuReloadFailed
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: The exporter on bad refused its new configuration, and would fail to restart with it
              action: Run `pmu_exporter reload` on the host to see the file, line and fault. The old configuration stays in force until a reload succeeds.

  # The pod "web" has two containers, and the namespace "shop" a pod on each of two hosts.
  - name: workloads are summed by their names, as ratios of sums
    interval: 1m
    input_series:
      - {series: 'pmu_cgroup_info{instance="a",target="t",cgroup="web/1",namespace="shop",pod="web",container="app"}', values: 1x9}
      - {series: 'pmu_cgroup_cycles_total{instance="a",target="t",cgroup="web/1",bundle="inst-and-clock"}', values: 0+6000x9}
      - {series: 'pmu_cgroup_instructions_total{instance="a",target="t",cgroup="web/1",bundle="inst-and-clock"}', values: 0+12000x9}
      - {series: 'pmu_cgroup_l3_misses_total{instance="a",target="t",cgroup="web/1",bundle="cache-hierarchy"}', values: 0+600x9}
      - {series: 'pmu_cgroup_info{instance="a",target="t",cgroup="web/2",namespace="shop",pod="web",container="proxy"}', values: 1x9}
      - {series: 'pmu_cgroup_cycles_total{instance="a",target="t",cgroup="web/2",bundle="inst-and-clock"}', values: 0+18000x9}
      - {series: 'pmu_cgroup_instructions_total{instance="a",target="t",cgroup="web/2",bundle="inst-and-clock"}', values: 0+6000x9}
      - {series: 'pmu_cgroup_l3_misses_total{instance="a",target="t",cgroup="web/2",bundle="cache-hierarchy"}', values: 0+1200x9}
      - {series: 'pmu_cgroup_info{instance="b",target="t",cgroup="db",namespace="shop",pod="db"}', values: 1x9}
      - {series: 'pmu_cgroup_cycles_total{instance="b",target="t",cgroup="db",bundle="inst-and-clock"}', values: 0+24000x9}
      - {series: 'pmu_cgroup_instructions_total{instance="b",target="t",cgroup="db",bundle="inst-and-clock"}', values: 0+6000x9}
      - {series: 'pmu_cgroup_l3_misses_total{instance="b",target="t",cgroup="db",bundle="cache-hierarchy"}', values: 0+60x9}
      - {series: 'pmu_cgroup_info{instance="a",target="t",cgroup="ssh",unit="ssh.service"}', values: 1x9}
      - {series: 'pmu_cgroup_cycles_total{instance="a",target="t",cgroup="ssh",bundle="inst-and-clock"}', values: 0+600x9}
      - {series: 'pmu_cgroup_instructions_total{instance="a",target="t",cgroup="ssh",bundle="inst-and-clock"}', values: 0+1800x9}
      - {series: 'pmu_cgroup_l3_misses_total{instance="a",target="t",cgroup="ssh",bundle="cache-hierarchy"}', values: 0+120x9}
    promql_expr_test:
      - expr: round(namespace:pmu_cycles:rate5m, 0.25)
        eval_time: 9m
        exp_samples:
          - {labels: '{target="t",namespace="shop"}', value: 800}
      - expr: round(namespace:pmu_ipc:ratio_rate5m, 0.25)
        eval_time: 9m
        exp_samples:
          - {labels: '{target="t",namespace="shop"}', value: 0.5}
      - expr: round(pod:pmu_ipc:ratio_rate5m, 0.25)
        eval_time: 9m
        exp_samples:
          - {labels: '{target="t",instance="a",namespace="shop",pod="web"}', value: 0.75}
          - {labels: '{target="t",instance="b",namespace="shop",pod="db"}', value: 0.25}
      - expr: round(pod:pmu_l3_misses:rate5m, 0.25)
        eval_time: 9m
        exp_samples:
          - {labels: '{target="t",instance="a",namespace="shop",pod="web"}', value: 30}
          - {labels: '{target="t",instance="b",namespace="shop",pod="db"}', value: 1}
      - expr: round(unit:pmu_ipc:ratio_rate5m, 0.25)
        eval_time: 9m
        exp_samples:
          - {labels: '{target="t",instance="a",unit="ssh.service"}', value: 3}

  - name: a dataplane that is down, unlike a job that has ended or a bundle that was given up
    interval: 1m
    input_series:
      - {series: 'pmu_bundle_up{instance="bad",target="t",bundle="b"}', values: 1x9 0x30}
      - {series: 'pmu_bundle_status{instance="bad",target="t",bundle="b",status="no_match"}', values: _x10 1x30}
      - {series: 'pmu_bundle_problem{instance="bad",target="t",bundle="b",cause="source_down"}', values: _x10 1x30}
      - {series: 'pmu_bundle_up{instance="job",target="t",bundle="b"}', values: 1x9 0x30}
      - {series: 'pmu_bundle_status{instance="job",target="t",bundle="b",status="no_match"}', values: _x10 1x30}
      - {series: 'pmu_bundle_problem{instance="job",target="t",bundle="b",cause="nothing_selected"}', values: _x10 1x30}
      - {series: 'pmu_bundle_up{instance="small",target="t",bundle="b"}', values: 1x9 0x30}
      - {series: 'pmu_bundle_status{instance="small",target="t",bundle="b",status="does_not_fit"}', values: _x10 1x30}
      - {series: 'pmu_bundle_problem{instance="small",target="t",bundle="b",cause="given_up"}', values: _x10 1x30}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="PmuBundleStoppedCounting",alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: uncore units may take turns, but not that many
    interval: 1m
    input_series:
      - {series: 'pmu_uncore_enabled_seconds_total{instance="bad",target="t",bundle="b"}', values: 0+60x50}
      - {series: 'pmu_uncore_running_seconds_total{instance="bad",target="t",bundle="b"}', values: 0+6x50}
      - {series: 'pmu_uncore_enabled_seconds_total{instance="good",target="t",bundle="b"}', values: 0+60x50}
      - {series: 'pmu_uncore_running_seconds_total{instance="good",target="t",bundle="b"}', values: 0+20x50}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="PmuHeavyMultiplexing",alertstate="firing"})
        eval_time: 45m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: a pod at its limit and a neighbour's victim, unlike one that waits for itself or hardly runs
    interval: 1m
    input_series:
      - {series: 'pmu_cgroup_info{instance="a",target="t",cgroup="1",namespace="shop",pod="web"}', values: 1x30}
      - {series: 'pmu_cgroup_used_seconds_total{instance="a",target="t",bundle="cpu-time",cgroup="1"}', values: 0+15x30}
      - {series: 'pmu_cgroup_wait_seconds_total{instance="a",target="t",bundle="cpu-time",cgroup="1"}', values: 0+45x30}
      - {series: 'pmu_cgroup_wait_by_culprit_seconds_total{instance="a",target="t",bundle="cpu-neighbours",cgroup="1",culprit="2"}', values: 0+40x30}
      - {series: 'pmu_cgroup_wait_by_culprit_seconds_total{instance="a",target="t",bundle="cpu-neighbours",cgroup="1",culprit="self"}', values: 0+5x30}
      - {series: 'pmu_cgroup_info{instance="a",target="t",cgroup="2",namespace="batch",pod="hog"}', values: 1x30}
      - {series: 'pmu_cgroup_used_seconds_total{instance="a",target="t",bundle="cpu-time",cgroup="2"}', values: 0+45x30}
      - {series: 'pmu_cgroup_wait_seconds_total{instance="a",target="t",bundle="cpu-time",cgroup="2"}', values: 0+135x30}
      - {series: 'pmu_cgroup_wait_by_culprit_seconds_total{instance="a",target="t",bundle="cpu-neighbours",cgroup="2",culprit="1"}', values: 0+45x30}
      - {series: 'pmu_cgroup_wait_by_culprit_seconds_total{instance="a",target="t",bundle="cpu-neighbours",cgroup="2",culprit="self"}', values: 0+90x30}
      - {series: 'pmu_cgroup_info{instance="a",target="t",cgroup="3",unit="db.service"}', values: 1x30}
      - {series: 'pmu_cgroup_used_seconds_total{instance="a",target="t",bundle="cpu-time",cgroup="3"}', values: 0+12x30}
      - {series: 'pmu_cgroup_throttled_seconds_total{instance="a",target="t",bundle="cpu-time",cgroup="3"}', values: 0+48x30}
      - {series: 'pmu_cgroup_info{instance="a",target="t",cgroup="4"}', values: 1x30}
      - {series: 'pmu_cgroup_used_seconds_total{instance="a",target="t",bundle="cpu-time",cgroup="4"}', values: 0+1x30}
      - {series: 'pmu_cgroup_wait_seconds_total{instance="a",target="t",bundle="cpu-time",cgroup="4"}', values: 0+2x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: PmuWorkloadStarved
        exp_alerts:
          - exp_labels: {instance: a, target: t, namespace: shop, workload: shop/web, by: neighbours, severity: info}
            exp_annotations:
              summary: shop/web on a loses 75% of the CPU time that it wants by waiting for a CPU, mostly held by batch/hog
              action: &starved At its own limit, raise the limit or run fewer threads. Against neighbours, raise its CPU request or weight, or move the culprit. The Workloads dashboard shows both.
          - exp_labels: {instance: a, target: t, workload: db.service, by: limit, severity: info}
            exp_annotations:
              summary: db.service on a loses 80% of the CPU time that it wants to its own CPU limit
              action: *starved

  - name: an ended pod keeps its name while it has a rate, even a name that came late
    interval: 1m
    input_series:
      - {series: 'pmu_cgroup_info{instance="a",target="t",cgroup="1"}', values: 1 stale}
      - {series: 'pmu_cgroup_info{instance="a",target="t",cgroup="1",namespace="batch",pod="job"}', values: _ 1 1 stale}
      - {series: 'pmu_cgroup_used_seconds_total{instance="a",target="t",bundle="cpu-time",cgroup="1"}', values: 0 60 60 stale}
    promql_expr_test:
      - expr: count by (workload) (workload:pmu_used_cpus:rate5m > 0)
        eval_time: 4m
        exp_samples: [{labels: '{workload="batch/job"}', value: 1}]
