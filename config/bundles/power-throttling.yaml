# yaml-language-server: $schema=../schema/bundle.json
description: Share of cycles throttled while the core changes its turbo license level.
requires: {vendor: intel}
scopes: [cpu, thread, region]
counters:
  throttle_base_cycles: {event: CPU_CLK_UNHALTED.THREAD_P, help: Unhalted cycles of this logical CPU.}
  throttled_cycles: {event: CORE_POWER.THROTTLE, help: Cycles in which the whole core is slowed down.}
metrics:
  throttled_ratio:
    title: Throttled
    help: Share of cycles throttled for a change of turbo license level.
    percent: true
    # The event counts for the whole core, and so also while only the SMT sibling runs.
    formula: throttled_cycles / max(throttle_base_cycles, throttled_cycles)
checks:
  bursts of AVX-512 are throttled:
    {workload: bursts-512, control: multiplies, metric: throttled_ratio, min: "max(0.001, 10 * control.value)"}
footer: |
  Each change to a higher turbo license level slows the core for some microseconds. Over 1% means
  that short bursts of AVX-512 keep changing the level.
