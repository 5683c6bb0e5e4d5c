# yaml-language-server: $schema=../schema/bundle.json
description: Instructions per cycle (IPC), and instructions and cycles per packet.
scopes: [cpu, thread, cgroup, region]
counters:
  instructions: {event: instructions, help: Instructions retired.}
  cycles: {event: cycles, help: Core cycles while not halted.}
  ref_cycles:
    event: ref-cycles
    help: Cycles at the base frequency while not halted.
    optional: true
    scopes: [cpu]   # On Intel this event fits only one fixed counter, which threads would compete for.
metrics:
  packets_per_call:
    title: Packets/Call
    help: Packets per call of the region.
    formula: packets / calls
  cycles_per_packet:
    title: Clocks/Packet
    help: Core cycles per packet. Those of a polling worker include its idle polling.
    formula: cycles / packets
  instructions_per_packet:
    title: Instructions/Packet
    help: Instructions per packet.
    formula: instructions / packets
  ipc:
    title: IPC
    help: Instructions per cycle.
    formula: instructions / cycles
  turbo_ratio:
    title: Turbo
    help: Frequency while not halted, divided by the base frequency.
    formula: cycles / ref_cycles
variants:
  - requires: {vendor: intel}
    events:
      instructions: INST_RETIRED.ANY_P
      cycles: CPU_CLK_UNHALTED.THREAD_P
      ref_cycles: CPU_CLK_UNHALTED.REF_TSC
checks:
  instructions: {workload: multiplies, formula: instructions / workload.steps, equals: 4}
  # A multiplication takes three cycles on x86 and two on a Neoverse. A busy SMT sibling adds a little.
  cycles:
    - &cycles
      requires: {cpus: [big-cores, atom-cores, early-atom-cores, zen]}
      workload: multiplies
      formula: cycles / workload.steps
      known: min
      min: 5.7
      max: 9
    - {<<: *cycles, requires: {cpus: [neoverse]}, min: 3.8, max: 6}
    - {<<: *cycles, requires: {}, known: false, min: 3.8, max: 15}
footer: |
  An IPC under 1 usually means that the code is waiting for memory. Tuned code reaches 2 to 3.
