# yaml-language-server: $schema=../schema/bundle.json
description: Loads that are held up by earlier stores or by crossing a cache line.
scopes: [cpu, thread, cgroup, region]
counters:
  block_base_instructions: {event: instructions, help: Instructions retired.}
  store_forward_blocks: {help: Loads held up by a store that cannot be forwarded to them.}
  split_register_blocks: {help: Loads across two cache lines that wait for a split register.}
  address_alias_blocks: {help: Loads held up by a store whose address has the same low 12 bits.}
metrics:
  load_blocks_per_call:
    title: Per Call
    help: Blocked loads per call of the region.
    label: cause
    formulas:
      store_forward: store_forward_blocks / calls
      split_register: split_register_blocks / calls
      address_alias: address_alias_blocks / calls
  load_blocks_per_instruction:
    title: Per Instruction
    help: Blocked loads per instruction.
    label: cause
    formulas:
      store_forward: store_forward_blocks / block_base_instructions
      split_register: split_register_blocks / block_base_instructions
      address_alias: address_alias_blocks / block_base_instructions
variants:
  - requires: {cpus: [haswell-cores, skylake-cores, icelake-cores]}
    events: &intel
      store_forward_blocks: LD_BLOCKS.STORE_FORWARD
      split_register_blocks: LD_BLOCKS.NO_SR
      address_alias_blocks: LD_BLOCKS_PARTIAL.ADDRESS_ALIAS
  - requires: {cpus: [goldencove-cores]}
    events: {<<: *intel, address_alias_blocks: LD_BLOCKS.ADDRESS_ALIAS}
  - requires: {cpus: [crestmont-cores, clearwaterforest]}
    events: {store_forward_blocks: LD_BLOCKS.STORE_FORWARD, address_alias_blocks: LD_BLOCKS.ADDRESS_ALIAS}
  - requires: {cpus: [early-atom-cores]}
    events: {store_forward_blocks: LD_BLOCKS.STORE_FORWARD, address_alias_blocks: LD_BLOCKS.4K_ALIAS}
  - requires: {cpus: [gracemont-cores]}
    events: {address_alias_blocks: LD_BLOCKS.ADDRESS_ALIAS}
  - requires: {cpus: [zen2, zen3, zen4, zen5]}
    events: {store_forward_blocks: ls_bad_status2.stli_other}
checks:
  a narrow store blocks: {workload: narrow-stores, formula: store_forward_blocks / workload.steps, min: 0.5}
  a matching store is forwarded: {workload: matching-stores, formula: store_forward_blocks / workload.steps, max: 0.05}
footer: |
  A failed store forward costs about 13 cycles. It happens when code writes part of a header and
  then reads it back with a wider load. Address aliasing happens when buffers are a multiple of 4
  KiB apart. One blocked load per 100 instructions is a high rate.
