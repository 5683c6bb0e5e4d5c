# yaml-language-server: $schema=../schema/bundle.json
description: Fetches of code that miss the instruction cache, and the level 2 cache too.
scopes: [cpu, thread, cgroup, region]
counters:
  fetch_base_instructions: {event: instructions, help: Instructions retired.}
  l1i_accesses: {help: Fetches from the instruction cache.}
  l1i_misses: {help: Fetches that miss the instruction cache.}
  l2_code_misses: {help: Fetches that miss the level 2 cache.}
metrics:
  l1i_misses_per_packet:
    title: Misses/Packet
    help: Instruction cache misses per packet.
    formula: l1i_misses / packets
  l1i_misses_per_instruction:
    title: Misses/Instruction
    help: Instruction cache misses per instruction.
    formula: l1i_misses / fetch_base_instructions
  l1i_miss_ratio:
    title: L1 Missed
    help: Share of fetches that miss the instruction cache.
    percent: true
    formula: l1i_misses / l1i_accesses
  l2_code_miss_ratio:
    title: L2 Missed
    help: Share of instruction cache misses that miss the level 2 cache too.
    percent: true
    formula: l2_code_misses / l1i_misses
variants:
  - requires: {cpus: [big-cores]}
    events: {l1i_misses: L2_RQSTS.ALL_CODE_RD, l2_code_misses: L2_RQSTS.CODE_RD_MISS}
  - requires: {cpus: [atom-cores, early-atom-cores]}
    events: {l1i_accesses: ICACHE.ACCESSES, l1i_misses: ICACHE.MISSES}
  - requires: {cpus: [zen]}
    events: {l1i_misses: l2_request_g1.cacheable_ic_read, l2_code_misses: l2_cache_req_stat.ic_fill_miss}
  - requires: {cpus: [neoverse, ampereone-cores, other-arm-cores]}
    events: {l1i_accesses: L1I_CACHE, l1i_misses: L1I_CACHE_REFILL}
checks:
  far jumps miss level 1:
    {workload: far-jumps, control: near-jumps, metric: l1i_misses_per_packet, min: "max(0.2, 20 * control.value)"}
  far jumps miss level 2:
    {workload: far-jumps, control: near-jumps, formula: l2_code_misses / workload.steps, min: "max(0.05, 10 * control.value)"}
footer: |
  More than one miss per 100 instructions means that the hot code is too large for the cache. Larger
  batches of packets spread the cost of each miss over more work.
