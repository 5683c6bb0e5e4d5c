# yaml-language-server: $schema=../schema/bundle.json
description: Who held the CPU while a cgroup waited for it. Needs BPF, but no hardware PMU.
scopes: [cgroup]
counters:
  wait_by_culprit_seconds:
    event: scheduler/wait-by-culprit/
    scale: 1e-9
    title: Waited s
    help: >-
      Time for which the cgroup's tasks waited while this culprit held the CPU: another cgroup of the target, self,
      other or unknown.
footer: |
  A large share of self means more busy threads than CPUs. The culprit other is work that the target
  does not select, and unknown is mostly the wait before a move to another CPU.
