# yaml-language-server: $schema=../schema/bundle.json
description: CPU time per packet. Needs no hardware PMU.
scopes: [thread, cpu, cgroup, region]
counters:
  cpu_seconds: {event: task-clock, scale: 1e-9, title: CPU s, help: Time spent on a CPU.}
  non_idle_seconds:
    event: scheduler/used-time/
    scale: 1e-9
    optional: true
    scopes: [cpu]
    title: Used s
    help: Time for which the CPU was not idle.
  tsc_ticks: {event: msr/tsc/, optional: true, help: Ticks of the time-stamp counter while on a CPU.}
terms:
  # A CPU's clock events go on while it idles.
  busy_seconds: if(target.is_cpus, non_idle_seconds, cpu_seconds)
  busy_share: if(target.is_cpus, non_idle_seconds / cpu_seconds, 1)
metrics:
  cpu_seconds_per_packet:
    title: CPU s/Packet
    help: CPU time per packet, without idle time.
    formula: busy_seconds / packets
  tsc_ticks_per_packet:
    title: Ticks/Packet
    help: Ticks of the time-stamp counter per packet, without idle time.
    formula: tsc_ticks * busy_share / packets
checks:
  CPU time: &time
    workload: multiplies
    formula: cpu_seconds / workload.cpu_seconds
    known: min
    min: 0.95
    max: 1.05
    note: Time that a hypervisor steals adds to the count.
  ticks: {<<: *time, formula: tsc_ticks / host.tsc_hertz / workload.cpu_seconds, min: 0.9, max: 1.1}
footer: |
  A polling worker is on its CPU all the time, so its cost per packet rises as its load falls. For
  the cost without idle polling, use the bundle worker-load. On a target of CPUs, cpu_seconds
  includes idle time. The figures per packet come from non_idle_seconds, which does not.
