# yaml-language-server: $schema=../schema/bundle.json
description: CPU time used, waited for and throttled. Needs no hardware PMU.
scopes: [cpu, thread, cgroup]
counters:
  used_seconds: {event: scheduler/used-time/, scale: 1e-9, title: Used s, help: "Time on a CPU, without idle time."}
  wait_seconds:
    event: scheduler/wait-time/
    scale: 1e-9
    optional: true
    scopes: [thread, cgroup]
    title: Waited s
    help: Time for which tasks were runnable, and neither running nor throttled. It is summed over the tasks.
  throttled_seconds:
    event: scheduler/throttled-time/
    scale: 1e-9
    optional: true
    scopes: [thread, cgroup]
    title: Throttled s
    help: Time for which a CPU limit held tasks back. It is summed over CPUs, as in the cgroup's cpu.stat.
metrics:
  used_cpus:
    title: CPUs Used
    help: How many CPUs' worth of time was used.
    formula: used_seconds / seconds
  wait_ratio:
    title: Waited
    help: Share of the time used or waited for that was spent waiting for a CPU.
    percent: true
    formula: wait_seconds / (used_seconds + wait_seconds)
  throttled_ratio:
    title: Throttled
    help: Share of the time used or throttled that a CPU limit withheld.
    percent: true
    formula: throttled_seconds / (used_seconds + throttled_seconds)
categories:
  waits_for_cpu:
    <<: &first {first: true, threshold: 25%}
    metric: wait_ratio
    share_of: the time used or waited for
    help: It waits for a CPU while other tasks run.
    remedy: Give it CPUs of its own, or run fewer threads. For a cgroup, the bundle cpu-neighbours says who had the CPU.
  throttled:
    <<: *first
    metric: throttled_ratio
    share_of: the time used or throttled
    help: It is throttled by the CPU limit of its cgroup.
    remedy: Raise the limit, or run fewer threads.
footer: |
  A workload that is throttled is at its own CPU limit. One that waits lacks a free CPU, and on a
  target of cgroups the bundle cpu-neighbours says who had it.
