# Has every key of a configuration, for schema_test.cc.
bundle_dirs: []
event_tables: []
min_interval: 500ms
window: 1m30s
linger: 0
discovery_interval: 2 s
raw_counts: true
exclude_guests: off
start_check: false
probe_socket: probe.sock
targets:
  a: {cpus: [0, 2-3], exclude_cpus: isolated, bundles: scheduler, give_up: [scheduler], packets: kernel, max_series: 9}
  b:
    threads: {process: p, thread: t, cmdline: c, pid: 1, pidfile: f}
    by: tid
    labels: {team: net}
    bundles: [scheduler]
    packets: {dpdk: {socket: s, ports: [p], queues: {t: ["0:1"]}}}
  c: {cgroups: [x/*], method: bpf, bundles: scheduler, max_instances: 9, packets: {vpp: {socket: s, interfaces: i}}}
  d: {uncore: all, bundles: energy, packets: {interfaces: [eth0]}}
  e: {regions: {process: p}, max_overhead: 2%, bundles: scheduler}
  f: {nodes: {vpp: {socket: s}}, bundles: worker-load}
  g: {cpus: all, bundles: scheduler, packets: {ovs: {socket: s}}, sample_interval: 50ms}
  h: {cpus: all, bundles: scheduler, packets: {kernel: {}}}
  i: {processes: {process: p, cmdline: c, pid: 1, pidfile: f}, bundles: scheduler}
