description: CPU time for each packet, which needs no hardware PMU.
scopes: [thread, cgroup, region]
counters:
  cpu_seconds: {event: task-clock, scale: 1e-9, title: CPU s, help: Time spent on a CPU.}
  tsc_ticks: {event: msr/tsc/, optional: true, help: Ticks of the time-stamp counter while on a CPU.}
metrics:
  cpu_seconds_per_packet:
    title: CPU s/Packet
    help: CPU time for each packet.
    formula: cpu_seconds / packets
  tsc_ticks_per_packet:
    title: Ticks/Packet
    help: Ticks of the time-stamp counter for each packet.
    formula: tsc_ticks / packets
checks:
  CPU time:
    {workload: multiplies, formula: cpu_seconds, equals: workload.cpu_seconds, tolerance: 5%, note: &stolen A hypervisor may be stealing time.}
  ticks: {workload: multiplies, formula: tsc_ticks, equals: workload.cpu_seconds * host.tsc_hertz, tolerance: 10%, note: *stolen}
footer: |
  A polling worker is on its CPU all the time, so its cost per packet rises as its load falls.
  Compare workers, or days, at equal loads.
