# yaml-language-server: $schema=../schema/bundle.json
description: Loads and stores, and on Arm also bus transfers and memory errors.
scopes: [cpu, thread, cgroup, region]
counters:
  access_base_instructions: {event: instructions, help: Instructions retired.}
  loads: {help: Loads. AMD and Arm also count speculative loads on a mispredicted path.}
  stores: {help: Stores. AMD and Arm also count speculative stores on a mispredicted path.}
  bus_accesses: {optional: true, help: Transfers between the core and the rest of the chip.}
  memory_errors: {optional: true, help: Parity and ECC errors in the core's own memories.}
metrics:
  memory_accesses_per_packet:
    title: Per Packet
    help: Memory accesses per packet.
    label: kind
    formulas: {load: loads / packets, store: stores / packets, bus: bus_accesses / packets}
  memory_accesses_per_instruction:
    title: Per Instruction
    help: Memory accesses per instruction.
    label: kind
    formulas:
      load: loads / access_base_instructions
      store: stores / access_base_instructions
      bus: bus_accesses / access_base_instructions
  memory_errors_per_second:
    title: Errors/s
    help: Parity and ECC errors per second.
    formula: memory_errors / seconds
variants:
  - requires: {cpus: [skylake-cores, icelake-cores, goldencove-cores]}
    events: {loads: MEM_INST_RETIRED.ALL_LOADS, stores: MEM_INST_RETIRED.ALL_STORES}
  - requires: {cpus: [haswell-cores, atom-cores, early-atom-cores]}
    events: {loads: MEM_UOPS_RETIRED.ALL_LOADS, stores: MEM_UOPS_RETIRED.ALL_STORES}
  # ls_dispatch, where bit 0x04 is an operation that does both.
  - requires: {cpus: [zen]}
    events: {loads: "cpu/event=0x29,umask=0x05/", stores: "cpu/event=0x29,umask=0x06/"}
  - requires: {cpus: [neoverse-n3]}
    events: &arm {loads: MEM_ACCESS_RD, stores: MEM_ACCESS_WR, bus_accesses: BUS_ACCESS}
  - requires: {cpus: [neoverse, ampereone-cores]}
    events: {<<: *arm, memory_errors: MEMORY_ERROR}
checks:
  # AMD counts what it dispatches and Arm what it issues, which can be more than what retires.
  loads:
    - &intel {requires: {vendor: intel}, workload: loads, formula: loads / workload.steps, known: true, min: 0.95, max: 1.1,
              note: "With SMT, Haswell has erratum HSD29."}
    - &others {workload: loads, formula: loads / workload.steps, known: min, min: 0.9, max: 1.5}
  stores:
    - {<<: *intel, workload: stores, formula: stores / workload.steps}
    - {<<: *others, workload: stores, formula: stores / workload.steps}
  loads are no stores: {workload: loads, formula: stores / workload.steps, max: 0.1}
  stores are no loads: {workload: stores, formula: loads / workload.steps, max: 0.1}
footer: |
  Loads and stores together make up about a third of the instructions in ordinary code. More than
  half suggests copying or spilled registers. Any memory error is a hardware fault.
