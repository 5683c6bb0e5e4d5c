# yaml-language-server: $schema=../schema/bundle.json
description: Context switches, and migrations of tasks between CPUs.
scopes: [cpu, thread, cgroup, region]
counters:
  context_switches: {event: context-switches, title: Switches, help: Switches from one task to another.}
  migrations: {event: cpu-migrations, title: Migrations, help: Migrations of a task to another CPU.}
metrics:
  context_switches_per_second:
    title: Switches/s
    help: Context switches per second.
    formula: context_switches / seconds
  migrations_per_second:
    title: Migrations/s
    help: Migrations to another CPU per second.
    formula: migrations / seconds
checks:
  # The kernel's own account has the sleeps, and any time that the thread was preempted.
  context switches: {workload: sleeps, formula: context_switches, equals: workload.context_switches, tolerance: 5%}
  migrations: {workload: migrations, formula: migrations, equals: workload.steps, tolerance: 5%}
footer: |
  Tens of thousands of switches in a second point to a contended lock, or to tiny units of work. The
  bundle cpu-time says whether the tasks had to wait for a CPU.
