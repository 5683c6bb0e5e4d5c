# yaml-language-server: $schema=../schema/bundle.json
description: System calls. While it counts, every system call on the host takes a little longer.
scopes: [thread, cgroup]
counters:
  syscalls: {event: raw_syscalls:sys_enter, title: Calls, help: System calls.}
metrics:
  syscalls_per_second:
    title: Syscalls/s
    help: System calls per second.
    formula: syscalls / seconds
checks:
  # The measurement itself makes up to eight calls, to read clocks and to stop the counter.
  one for each sleep:
    workload: sleeps
    formula: syscalls
    known: true
    min: workload.steps
    max: workload.steps + 8
footer: |
  Set the calls against the work done, such as requests. More calls for the same work mostly mean
  smaller reads and writes, or polling. The bundle needs tracefs, but no hardware PMU.
