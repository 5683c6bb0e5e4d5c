# yaml-language-server: $schema=../schema/bundle.json
description: How often the front end fills all, some or none of a cycle's issue slots.
scopes: [cpu, thread, cgroup, region]
counters:
  delivery_base_cycles: {event: cycles, help: Core cycles while not halted.}
  short_delivery_cycles: {help: Cycles in which the front end left a slot empty.}
  no_delivery_cycles: {help: Cycles in which the front end left all slots empty.}
  undelivered_slots: {help: Slots that the front end left empty.}
bounds:
  short cycles are a part of all cycles: short_delivery_cycles <= 1.05 * delivery_base_cycles
  empty cycles are a part of short cycles: no_delivery_cycles <= short_delivery_cycles + 0.05 * delivery_base_cycles
metrics:
  frontend_delivery_ratio:
    title: Filled
    help: >-
      Share of cycles in which the front end filled all, some or none of the slots that the back end could accept. The
      value for none differs from Intel's fetch latency in the bundle topdown, which is a share of slots, and slots are
      divided between SMT siblings.
    percent: true
    label: filled
    formulas:
      all: max(0, delivery_base_cycles - short_delivery_cycles) / delivery_base_cycles
      some: max(0, short_delivery_cycles - no_delivery_cycles) / delivery_base_cycles
      none: no_delivery_cycles / delivery_base_cycles
  undelivered_slots_per_short_cycle:
    title: Slots Short
    help: Average number of empty slots in the cycles that have at least one.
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
  If no slot is filled in over 15% of cycles, the front end is limited by latency: see the bundle
  frontend-latency. If only some slots are filled in over 15% of cycles, it is limited by bandwidth:
  see frontend-sources.
