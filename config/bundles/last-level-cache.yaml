# yaml-language-server: $schema=../schema/bundle.json
description: Misses of the last-level cache. Beside inst-and-clock it takes only one more counter.
scopes: [cpu, thread, cgroup, region]
counters:
  cache_base_instructions: {event: instructions, help: Instructions retired.}
  l3_misses: {help: Accesses that miss the last-level cache.}
metrics:
  last_level_misses_per_instruction:
    title: L3 Misses/Instruction
    help: Accesses that miss the last-level cache, per instruction.
    formula: l3_misses / cache_base_instructions
variants:
  - requires: {cpus: [skylake-cores, icelake-cores, goldencove-cores]}
    events: {l3_misses: MEM_LOAD_RETIRED.L3_MISS}
  - requires: {cpus: [haswell-cores]}
    events: {l3_misses: MEM_LOAD_UOPS_RETIRED.L3_MISS}
  - requires: {cpus: [snowridge, gracemont-cores]}
    events: {l3_misses: MEM_LOAD_UOPS_RETIRED.DRAM_HIT}
  - requires: {cpus: [sierraforest, grandridge, clearwaterforest]}
    events: {l3_misses: MEM_LOAD_UOPS_L3_MISS_RETIRED.ALL}
  # Demand fills from beyond the level 3 cache, as in cache-hierarchy.
  - requires: {cpus: [zen2]}
    events: {l3_misses: "cpu/event=0x43,umask=0x58/"}
  - requires: {cpus: [zen3]}
    events: {l3_misses: "cpu/event=0x43,umask=0x5c/"}
  - requires: {cpus: [zen4, zen5]}
    events: {l3_misses: "cpu/event=0x43,umask=0xdc/"}
  - requires: {cpus: [neoverse, other-arm-cores]}
    events: {l3_misses: LL_CACHE_MISS_RD}
checks:
  flushed lines miss:
    workload: cold-loads
    formula: l3_misses / workload.steps
    min: 0.5
    max: 3
    note: Clouds often hide last-level events, and on a Neoverse the event depends on the firmware's EXTLLC bit.
footer: |
  More than one miss per 200 instructions means that the data does not fit in the cache, or that a
  neighbour pushes it out. The bundle cache-hierarchy has the other levels too.
