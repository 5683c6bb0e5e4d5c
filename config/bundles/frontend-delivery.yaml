# yaml-language-server: $schema=../schema/bundle.json
description: In how many cycles the front end fills all, some or none of the slots asked of it.
scopes: [cpu, thread, cgroup, region]
counters:
  delivery_base_cycles: {event: cycles, help: Core cycles while not halted.}
  short_delivery_cycles: {help: Cycles in which the front end left a slot empty.}
  no_delivery_cycles: {help: Cycles in which it left all slots empty.}
  undelivered_slots: {help: Slots that the front end left empty.}
metrics:
  frontend_delivery_ratio:
    title: Filled
    help: >-
      Share of cycles in which the front end filled so many of the slots asked of it. Intel's fetch latency differs from
      none: topdown has it as a share of slots, which SMT siblings share out.
    percent: true
    label: filled
    formulas:
      all: max(0, delivery_base_cycles - short_delivery_cycles) / delivery_base_cycles
      some: max(0, short_delivery_cycles - no_delivery_cycles) / delivery_base_cycles
      none: no_delivery_cycles / delivery_base_cycles
  undelivered_slots_per_short_cycle:
    title: Slots Short
    help: Empty slots in a cycle that has any.
    formula: undelivered_slots / short_delivery_cycles
variants:
  - requires: {cpus: [big-cores]}
    events:
      short_delivery_cycles: cpu/IDQ_UOPS_NOT_DELIVERED.CORE,cmask=1/
      no_delivery_cycles: IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE
      undelivered_slots: IDQ_UOPS_NOT_DELIVERED.CORE
  - requires: {cpus: [zen4]}
    events:
      <<: &zen
        short_delivery_cycles: cpu/de_no_dispatch_per_slot.no_ops_from_frontend,cmask=1/
        undelivered_slots: de_no_dispatch_per_slot.no_ops_from_frontend
      no_delivery_cycles: cpu/de_no_dispatch_per_slot.no_ops_from_frontend,cmask=6/
  - requires: {cpus: [zen5]}
    events:
      <<: *zen
      no_delivery_cycles: cpu/de_no_dispatch_per_slot.no_ops_from_frontend,cmask=8/
checks:
  far jumps deliver nothing:
    {workload: far-jumps, control: adds, metric: frontend_delivery_ratio, label_value: none, min: "max(0.3, 3 * control.value)"}
  empty cycles are short cycles:
    {workload: far-jumps, formula: short_delivery_cycles, min: 0.95 * no_delivery_cycles, max: 1.05 * delivery_base_cycles}
footer: |
  Over 15% with none filled is latency: see frontend-latency. As much with some filled is bandwidth:
  see frontend-sources.
