# yaml-language-server: $schema=../schema/bundle.json
description: Share of time that cores and packages spend in idle states.
requires: {vendor: intel}
scopes: [uncore]
counters:
  residency_base_ticks: {event: msr/tsc/, help: Ticks of the time-stamp counter.}
  core_c1_ticks: {event: cstate_core/c1-residency/, optional: true, help: Ticks in core C1.}
  core_c3_ticks: {event: cstate_core/c3-residency/, optional: true, help: Ticks in core C3.}
  core_c6_ticks: {event: cstate_core/c6-residency/, help: Ticks in core C6.}
  core_c7_ticks: {event: cstate_core/c7-residency/, optional: true, help: Ticks in core C7.}
  package_c2_ticks: {event: cstate_pkg/c2-residency/, optional: true, help: Ticks in package C2.}
  package_c6_ticks: {event: cstate_pkg/c6-residency/, optional: true, help: Ticks in package C6.}
metrics:
  idle_state_residency_ratio:
    help: Share of time in this idle state.
    percent: true
    label: state
    formulas:
      core_c1: core_c1_ticks / residency_base_ticks
      core_c3: core_c3_ticks / residency_base_ticks
      core_c6: core_c6_ticks / residency_base_ticks
      core_c7: core_c7_ticks / residency_base_ticks
      package_c2: package_c2_ticks / residency_base_ticks
      package_c6: package_c6_ticks / residency_base_ticks
checks:
  C6 takes no more than all of the time: {workload: sleeps, metric: idle_state_residency_ratio, label_value: core_c6, max: 1.01}
footer: |
  Waking from C6 takes around 100 microseconds, so a core that must respond quickly should spend no
  time in C6. Reading these counters wakes the core, unless it is in the target's exclude_cpus.
