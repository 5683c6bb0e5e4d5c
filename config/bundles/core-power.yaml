# yaml-language-server: $schema=../schema/bundle.json
description: Share of core cycles spent at each turbo license level.
requires: {vendor: intel}
scopes: [cpu, thread, region]
counters:
  license_base_cycles: {event: CPU_CLK_UNHALTED.THREAD_P, help: Unhalted cycles of this logical CPU.}
  license0_cycles: {event: CORE_POWER.LVL0_TURBO_LICENSE, help: Cycles of the whole core at license level 0.}
  license1_cycles: {event: CORE_POWER.LVL1_TURBO_LICENSE, help: Cycles of the whole core at license level 1.}
  license2_cycles: {event: CORE_POWER.LVL2_TURBO_LICENSE, help: Cycles of the whole core at license level 2.}
terms:
  # A busy SMT sibling adds to the license counts but not to this CPU's cycles.
  active: max(license_base_cycles, license0_cycles + license1_cycles + license2_cycles)
metrics:
  turbo_license_residency_ratio:
    title: Level
    help: Share of active cycles at this turbo license level.
    percent: true
    label: level
    formulas:
      "0": license0_cycles / active
      "1": license1_cycles / active
      "2": license2_cycles / active
checks:
  scalar code is at level 0:
    {workload: multiplies, metric: turbo_license_residency_ratio, label_value: "0", min: 0.9, note: The events also see the SMT sibling.}
  the levels cover the cycles:
    {workload: multiplies, formula: (license0_cycles + license1_cycles + license2_cycles) / license_base_cycles, min: 0.9}
  heavy AVX2 is at level 1: &level1
    {requires: {cpus: [skylake-sp, cascadelake-sp]}, workload: heavy-256, metric: turbo_license_residency_ratio, label_value: "1", min: 0.5}
  light AVX-512 is at level 1: {<<: *level1, workload: light-512}
  heavy AVX-512 is at a higher level:
    - {<<: *level1, workload: heavy-512, label_value: "2", note: A CPU with one FMA unit may stay at level 1.}
    - {workload: heavy-512, formula: (license1_cycles + license2_cycles) / active, min: 0.5}
footer: |
  Intel cores limit their frequency by the kind of instructions that they run. Level 0 allows full
  turbo. Level 1 (heavy AVX2, light AVX-512) and level 2 (heavy AVX-512) lower the frequency of the
  whole core, so a few percent at level 2 can slow down even code that uses no vectors.
