# yaml-language-server: $schema=../schema/bundle.json
description: Where data accesses are served, from the level 1 cache to memory.
scopes: [cpu, thread, cgroup, region]
split: true
counters:
  cache_base_instructions: {event: instructions, help: Instructions retired.}
  l1d_accesses: {help: "Accesses to the level 1 data cache. On Intel, only loads are counted."}
  l1d_misses: {help: "Accesses that miss the level 1 data cache, except those whose cache line is already being fetched."}
  fill_buffer_hits: {help: Loads whose cache line is already being fetched into the level 1 data cache.}
  l2_misses: {help: "Accesses that miss the level 2 cache. On Arm, this includes accesses for code and page tables."}
  l3_misses: {help: Accesses that miss the last-level cache.}
terms: {waiting: 0}
metrics:
  cache_hits_per_packet:
    title: Hits/Packet
    help: >-
      Accesses served by this cache level, per packet. An access that waits for a line that is already being fetched
      counts as fill_buffer on Intel's performance cores, and as L1 on other CPUs.
    label: level
    formulas:
      L1: max(0, l1d_accesses - l1d_misses - waiting) / packets
      fill_buffer: fill_buffer_hits / packets
      L2: max(0, l1d_misses - l2_misses) / packets
      L3: max(0, l2_misses - l3_misses) / packets
  cache_misses_per_packet:
    title: Misses/Packet
    help: Accesses that miss this level, per packet.
    label: level
    formulas: {L1: l1d_misses / packets, L2: l2_misses / packets, L3: l3_misses / packets}
  cache_misses_per_instruction:
    title: Misses/Instruction
    help: Accesses that miss this level, per instruction.
    label: level
    formulas:
      L1: l1d_misses / cache_base_instructions
      L2: l2_misses / cache_base_instructions
      L3: l3_misses / cache_base_instructions
  l1d_miss_ratio:
    title: L1 Missed
    help: >-
      Share of accesses that miss the level 1 data cache. An access that waits for a line that is already being fetched
      does not count as a miss.
    percent: true
    formula: l1d_misses / l1d_accesses
variants:
  - requires: {cpus: [skylake-cores, icelake-cores, goldencove-cores]}
    events:
      l1d_accesses: MEM_INST_RETIRED.ALL_LOADS
      l1d_misses: MEM_LOAD_RETIRED.L1_MISS
      l2_misses: MEM_LOAD_RETIRED.L2_MISS
      l3_misses: MEM_LOAD_RETIRED.L3_MISS
      fill_buffer_hits: MEM_LOAD_RETIRED.FB_HIT
    terms: {waiting: fill_buffer_hits}
  - requires: {cpus: [denverton, meteorlake/efficiency]}
    events: &uops
      l1d_accesses: MEM_UOPS_RETIRED.ALL_LOADS
      l1d_misses: MEM_LOAD_UOPS_RETIRED.L1_MISS
      l2_misses: MEM_LOAD_UOPS_RETIRED.L2_MISS
  - requires: {cpus: [haswell-cores]}
    events: {<<: *uops, l3_misses: MEM_LOAD_UOPS_RETIRED.L3_MISS, fill_buffer_hits: MEM_LOAD_UOPS_RETIRED.HIT_LFB}
    terms: {waiting: fill_buffer_hits}
  - requires: {cpus: [snowridge, gracemont-cores]}
    events: {<<: *uops, l3_misses: MEM_LOAD_UOPS_RETIRED.DRAM_HIT}
  - requires: {cpus: [sierraforest, grandridge, clearwaterforest]}
    events: {<<: *uops, l3_misses: MEM_LOAD_UOPS_L3_MISS_RETIRED.ALL}
  # Event 0x29 is ls_dispatch. Event 0x43 counts demand fills, with a bit for each place that they
  # come from: 0x01 is the level 2 cache, and 0x02 the level 3.
  - requires: {cpus: [zen2]}
    events:
      l1d_accesses: &dispatched cpu/event=0x29,umask=0x07/
      l1d_misses: cpu/event=0x43,umask=0x5b/
      l2_misses: cpu/event=0x43,umask=0x5a/
      l3_misses: cpu/event=0x43,umask=0x58/
  - requires: {cpus: [zen3]}
    events:
      l1d_accesses: *dispatched
      l1d_misses: cpu/event=0x43,umask=0x5f/
      l2_misses: cpu/event=0x43,umask=0x5e/
      l3_misses: cpu/event=0x43,umask=0x5c/
  - requires: {cpus: [zen4, zen5]}
    events:
      l1d_accesses: *dispatched
      l1d_misses: cpu/event=0x43,umask=0xdf/
      l2_misses: cpu/event=0x43,umask=0xde/
      l3_misses: cpu/event=0x43,umask=0xdc/
  # Event 0x41 counts the loads and the stores that start a fill.
  - requires: {cpus: [zen1]}
    events: {l1d_accesses: *dispatched, l1d_misses: "cpu/event=0x41,umask=0x03/"}
  - requires: {cpus: [ampereone-cores]}
    events: &arm {l1d_accesses: L1D_CACHE, l1d_misses: L1D_CACHE_REFILL, l2_misses: L2D_CACHE_REFILL}
  - requires: {cpus: [neoverse, other-arm-cores]}
    events: {<<: *arm, l3_misses: LL_CACHE_MISS_RD}
checks:
  accesses: {workload: near-loads, formula: l1d_accesses / workload.steps, known: min, min: 0.9, max: 1.5}
  8 KiB fit in level 1: {workload: near-loads, metric: cache_misses_per_packet, label_value: L1, max: 0.05}
  a larger set misses level 1: {workload: mid-loads, metric: cache_misses_per_packet, label_value: L1, min: 0.4}
  a larger set fits in level 2: {workload: mid-loads, metric: cache_misses_per_packet, label_value: L2, max: 0.25}
  flushed lines miss level 1: &cold {workload: cold-loads, metric: cache_misses_per_packet, label_value: L1, min: 0.5, max: 3}
  flushed lines miss level 2: {<<: *cold, label_value: L2}
  flushed lines miss level 3:
    <<: *cold
    label_value: L3
    note: >-
      Clouds often hide last-level events. Haswell and Broadwell have the errata HSD25 and BDM100, and on a Neoverse
      the event depends on the firmware's EXTLLC bit.
footer: |
  A miss in the last-level cache costs a few hundred cycles. More than one such miss per packet, or
  per 200 instructions, means that lookup tables have outgrown the cache or that a prefetch is
  missing.
