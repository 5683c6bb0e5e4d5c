# yaml-language-server: $schema=../schema/bundle.json
description: Cycles in which the front end supplies nothing, or the back end makes no progress.
scopes: [cpu, thread, cgroup, region]
counters:
  stall_base_cycles: {event: cycles, help: Core cycles while not halted.}
  frontend_stall_cycles: {help: Cycles in which the front end supplies nothing.}
  backend_stall_cycles: {help: Cycles in which the back end accepts nothing.}
  execution_stall_cycles: {help: "Cycles in which nothing executes, for any cause."}
metrics:
  stall_ratio:
    title: Stalled
    help: >-
      Share of cycles stalled at this stage. On Intel, the front end counts as stalled only while the back end is ready
      for more work.
    percent: true
    label: stage
    formulas:
      frontend: frontend_stall_cycles / stall_base_cycles
      backend: backend_stall_cycles / stall_base_cycles
      execution: execution_stall_cycles / stall_base_cycles
  stall_cycles_per_packet:
    title: Clocks/Packet
    help: Cycles stalled at this stage, per packet.
    label: stage
    formulas:
      frontend: frontend_stall_cycles / packets
      backend: backend_stall_cycles / packets
      execution: execution_stall_cycles / packets
variants:
  - requires: {cpus: [haswell-cores]}
    events:
      frontend_stall_cycles: &starved IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE
      backend_stall_cycles: RESOURCE_STALLS.ANY
      execution_stall_cycles: CYCLE_ACTIVITY.CYCLES_NO_EXECUTE
  - requires: {cpus: [skylake-cores]}
    events:
      frontend_stall_cycles: *starved
      backend_stall_cycles: RESOURCE_STALLS.ANY
      execution_stall_cycles: CYCLE_ACTIVITY.STALLS_TOTAL
  - requires: {cpus: [icelake-cores, goldencove-cores]}
    events: {frontend_stall_cycles: *starved, execution_stall_cycles: CYCLE_ACTIVITY.STALLS_TOTAL}
  - requires: {cpus: [zen1]}
    events:
      frontend_stall_cycles: ic_fetch_stall.ic_stall_dq_empty
      backend_stall_cycles: ic_fetch_stall.ic_stall_back_pressure
  # From Zen 2 AMD does not support those events, and has nothing in place of the second.
  - requires: {cpus: [zen2, zen3]}
    events: {frontend_stall_cycles: de_dis_uop_queue_empty_di0}
  - requires: {cpus: [zen4, zen5]}
    events: {frontend_stall_cycles: de_op_queue_empty}
  # Erratum AC03_CPU_29 spoils the front end's event.
  - requires: {cpus: [ampereone-cores]}
    events: {backend_stall_cycles: STALL_BACKEND}
  - requires: {cpus: [neoverse, other-arm-cores]}
    events: {frontend_stall_cycles: STALL_FRONTEND, backend_stall_cycles: STALL_BACKEND}
checks:
  flushed lines stall the back end: &cold
    {workload: cold-loads, control: adds, metric: stall_ratio, label_value: backend, min: "max(0.5, min(0.9, 3 * control.value))"}
  flushed lines stall execution: {<<: *cold, label_value: execution}
  far jumps stall the front end: {<<: *cold, workload: far-jumps, label_value: frontend, min: "max(0.3, min(0.9, 3 * control.value))"}
footer: |
  Over 20% of cycles stalled in the front end points to large code or mispredicted branches. Over
  50% in the back end or in execution points to waiting for memory. The bundle topdown gives more
  detail, on CPUs that support it.
