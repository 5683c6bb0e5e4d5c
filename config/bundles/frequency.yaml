# yaml-language-server: $schema=../schema/bundle.json
description: The frequency at which a CPU really runs, and the share of time that it is busy.
scopes: [cpu, thread, cgroup]
counters:
  actual_cycles: {help: Cycles at the actual frequency while not halted.}
  nominal_cycles: {help: Cycles at the base frequency while not halted.}
  elapsed_ticks: {help: Ticks of the time-stamp counter.}
  elapsed_seconds: {event: cpu-clock, scale: 1e-9, help: "Elapsed time. For a thread, only the time that it spent on a CPU."}
metrics:
  frequency_hertz:
    title: Busy Hz
    help: Frequency while not halted.
    formula: actual_cycles / nominal_cycles * elapsed_ticks / elapsed_seconds
  average_frequency_hertz:
    title: Average Hz
    help: Cycles per second, averaged over both busy and halted time.
    formula: actual_cycles / elapsed_seconds
  frequency_ratio:
    title: Of Base
    help: Frequency while not halted, divided by the base frequency.
    percent: true
    formula: actual_cycles / nominal_cycles
  busy_ratio:
    title: Busy
    help: Share of time that the CPU is not halted.
    percent: true
    formula: min(1, nominal_cycles / elapsed_ticks)
variants:
  - requires: {vendor: [intel, amd]}
    events: {actual_cycles: msr/aperf/, nominal_cycles: msr/mperf/, elapsed_ticks: msr/tsc/}
  - requires: {vendor: arm}
    events: {actual_cycles: CPU_CYCLES}
checks:
  # A multiplication takes three cycles on x86 and two on a Neoverse. A busy SMT sibling adds a little.
  cycles:
    - &cycles
      requires: {cpus: [big-cores, atom-cores, early-atom-cores, zen]}
      workload: multiplies
      formula: actual_cycles / workload.steps
      known: min
      min: 5.7
      max: 9
    - {<<: *cycles, requires: {cpus: [neoverse]}, min: 3.8, max: 6}
    - {<<: *cycles, requires: {}, known: false, min: 3.8, max: 15}
  busy: {workload: multiplies, metric: busy_ratio, min: 0.9}
footer: |
  On CPUs that have no turbo license events, this bundle is the closest substitute for core-power. A
  busy core that runs slower than its neighbours is held back by wide vector instructions, heat or a
  power limit.
