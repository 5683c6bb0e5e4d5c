# Every key that the release took in a configuration. names.sh adds the paths that it names.
x-shared: &shared {max_instances: 100, max_series: 10000}
bundle_dirs: [bundles]
event_tables: []
min_interval: 0s
window: 33s
linger: 1m
discovery_interval: 50ms
exclude_guests: off
start_check: true
raw_counts: true
probe_socket: probe.sock
targets:
  cpus:
    <<: *shared
    cpus: [all, isolated, 0-1]
    exclude_cpus: 8000
    bundles: [every-key, scheduler, page-faults, inst-and-clock]
    packets: kernel
  threads:
    threads: {process: pipeline, thread: ".*", cmdline: ".*", pidfile: pipeline.pid}
    by: tid
    labels: {team: net}
    bundles: [every-key, packet-cost]
    packets: {interfaces: [lo]}
  by-pid:
    threads: {pid: 1}
    by: name
    bundles: page-faults
    packets: {vpp: {socket: stats.sock, interfaces: ["eth.*"]}}
  dpdk:
    cpus: 0
    bundles: page-faults
    packets: {dpdk: {socket: telemetry.sock, ports: ["0"], queues: {0: ["0:0", "1:0"]}}}
  cgroups:
    cgroups: ["pmu-promises-*/**/*.scope", "!pmu-promises-*/none"]
    method: bpf
    bundles: every-key
  uncore:
    uncore: all
    bundles: [unit, summed]
  regions:
    regions: {process: pipeline}
    max_overhead: 50%
    bundles: [every-key, packet-cost]
  processes:
    processes: {process: "(?P<role>pipe)line", cmdline: ".*", pidfile: pipeline.pid}
    bundles: every-key
  nodes:
    nodes: {vpp: {socket: stats.sock}}
    bundles: worker-load
  ovs:
    cpus: 0
    bundles: worker-load
    packets: {ovs: {socket: ovs.ctl}}
