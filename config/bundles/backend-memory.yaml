# yaml-language-server: $schema=../schema/bundle.json
description: Which level of the memory hierarchy the core's back end waits for.
scopes: [cpu, thread, cgroup, region]
split: true
counters:
  memory_base_cycles: {event: cycles, help: Core cycles while not halted.}
  load_stall_cycles: {help: "Cycles stalled while a load is in flight. On AMD, cycles in which nothing retires because a load has not completed."}
  l1d_miss_stall_cycles: {help: Cycles stalled while a load that missed the L1 cache is in flight.}
  l2_miss_stall_cycles: {help: Cycles stalled while a load that missed the L2 cache is in flight.}
  l3_miss_stall_cycles: {help: Cycles stalled while a load that missed the L3 cache is in flight.}
  store_stall_cycles: {optional: true, help: Cycles with a full store buffer.}
  fill_buffer_stall_cycles: {optional: true, help: Cycles in which a request waits for a fill buffer.}
  fill_buffer_waits: {help: Times that requests began to wait for a fill buffer.}
  l1d_miss_loads: {help: Retired loads that missed the L1 cache.}
  l2_hit_loads: {help: Retired loads served by the L2 cache.}
  fill_buffer_loads: {help: Retired loads whose cache line was already being fetched.}
terms:
  level2: max(0, l1d_miss_stall_cycles - l2_miss_stall_cycles)
  # The part of that which Intel puts down to memory, where the fill buffers are full.
  queued: 0
  slack: 0.05 * memory_base_cycles
# Where memory dominates, these counts are all but equal. Taken in turns, they then cross by chance.
bounds:
  stalls past L1 are a part of those on loads: l1d_miss_stall_cycles <= 1.25 * load_stall_cycles + slack
  stalls past L2 are a part of those past L1: l2_miss_stall_cycles <= 1.25 * l1d_miss_stall_cycles + slack
  stalls past L3 are a part of those past L2: l3_miss_stall_cycles <= 1.25 * l2_miss_stall_cycles + slack
metrics:
  memory_stall_ratio:
    title: Waits For
    help: >-
      Share of cycles stalled on the part of the memory system that the label names. The values for L1, L2, L3 and DRAM
      add up to the value for loads, and L3 and DRAM add up to past_L2. A stall is a cycle in which nothing executes on
      Intel, nothing retires on AMD, and nothing issues on Arm. AMD's own figure for memory is a share of slots instead.
      Before Ice Lake, Intel's own figure for fill_buffers is multiplied by the latency of a miss, and this metric is
      not.
    percent: true
    label: cause
    formulas:
      loads: load_stall_cycles / memory_base_cycles
      L1: max(0, load_stall_cycles - l1d_miss_stall_cycles) / memory_base_cycles
      L2: (level2 - queued) / memory_base_cycles
      past_L2: (l2_miss_stall_cycles + queued) / memory_base_cycles
      L3: max(0, l2_miss_stall_cycles - l3_miss_stall_cycles) / memory_base_cycles
      DRAM: (l3_miss_stall_cycles + queued) / memory_base_cycles
      stores: store_stall_cycles / memory_base_cycles
      fill_buffers: fill_buffer_stall_cycles / memory_base_cycles
variants:
  - requires: {cpus: [haswell-cores]}
    events:
      load_stall_cycles: CYCLE_ACTIVITY.STALLS_LDM_PENDING
      l1d_miss_stall_cycles: CYCLE_ACTIVITY.STALLS_L1D_PENDING
      l2_miss_stall_cycles: CYCLE_ACTIVITY.STALLS_L2_PENDING
      store_stall_cycles: RESOURCE_STALLS.SB
  - requires: {cpus: [skylake-cores]}
    events: &skylake
      load_stall_cycles: CYCLE_ACTIVITY.STALLS_MEM_ANY
      l1d_miss_stall_cycles: CYCLE_ACTIVITY.STALLS_L1D_MISS
      l2_miss_stall_cycles: CYCLE_ACTIVITY.STALLS_L2_MISS
      l3_miss_stall_cycles: CYCLE_ACTIVITY.STALLS_L3_MISS
      store_stall_cycles: EXE_ACTIVITY.BOUND_ON_STORES
      # Here the plain event counts requests, not cycles.
      fill_buffer_stall_cycles: cpu/L1D_PEND_MISS.FB_FULL,cmask=1/
      l1d_miss_loads: MEM_LOAD_RETIRED.L1_MISS
      l2_hit_loads: MEM_LOAD_RETIRED.L2_HIT
      fill_buffer_loads: MEM_LOAD_RETIRED.FB_HIT
    terms: &queueing
      waits: fill_buffer_stall_cycles
      served: l2_hit_loads * (1 + fill_buffer_loads / l1d_miss_loads)
      queued: if(waits > 0, level2 * waits / (served + waits), 0)
  - requires: {cpus: [icelake-cores]}
    events:
      <<: *skylake
      fill_buffer_stall_cycles: L1D_PEND_MISS.FB_FULL
      fill_buffer_waits: L1D_PEND_MISS.FB_FULL_PERIODS
    terms: {<<: *queueing, waits: fill_buffer_waits}
  - requires: {cpus: [goldencove-cores]}
    events:
      load_stall_cycles: EXE_ACTIVITY.BOUND_ON_LOADS
      l1d_miss_stall_cycles: MEMORY_ACTIVITY.STALLS_L1D_MISS
      l2_miss_stall_cycles: MEMORY_ACTIVITY.STALLS_L2_MISS
      l3_miss_stall_cycles: MEMORY_ACTIVITY.STALLS_L3_MISS
      store_stall_cycles: EXE_ACTIVITY.BOUND_ON_STORES
      fill_buffer_stall_cycles: L1D_PEND_MISS.FB_FULL
  - requires: {cpus: [zen4, zen5]}
    events: {load_stall_cycles: ex_no_retire.load_not_complete}
  - requires: {cpus: [neoverse-with-slots, ampereone-cores]}
    events: {l2_miss_stall_cycles: STALL_BACKEND_MEM}
categories:
  l1_bound:
    <<: &memory {metric: memory_stall_ratio, parent: memory_bound, share_of: cycles}
    label_value: L1
    vendor_threshold: {big-cores: 10%}
    help: The core waits for loads that hit the L1 cache.
    remedy: Look for chains of dependent loads, TLB misses (see the bundle tlb) and blocked loads (see load-blocks).
    sample: {haswell-cores: "mem_load_uops_retired.l1_hit:P", big-cores: "mem_load_retired.l1_hit:P"}
  l2_bound:
    <<: *memory
    label_value: L2
    vendor_threshold: {big-cores: 5%}
    help: The core waits for loads from the L2 cache.
    remedy: Work in blocks that fit the L1 cache, or prefetch a few steps ahead.
    sample: {haswell-cores: "mem_load_uops_retired.l2_hit:P", big-cores: "mem_load_retired.l2_hit:P"}
  l3_bound:
    <<: *memory
    label_value: L3
    vendor_threshold: {big-cores: 5%}
    help: The core waits for loads from the L3 cache, or from another core's.
    remedy: Prefetch, make tables smaller, and look for cache lines that other cores write.
    sample: mem_load_retired.l3_hit:P
  dram_bound:
    <<: *memory
    label_value: DRAM
    vendor_threshold: {big-cores: 10%}
    help: The core waits for loads from DRAM.
    remedy: &prefetch Prefetch, make tables smaller, use huge pages, and keep memory on the same socket.
    sample: mem_load_retired.l3_miss:P
  past_l2_bound:
    <<: *memory
    label_value: past_L2
    requires: {cpus: [haswell-cores]}   # They cannot tell L3 from DRAM.
    threshold: 10%
    help: The core waits for loads from the L3 cache or from DRAM.
    remedy: *prefetch
    sample: mem_load_uops_retired.l2_miss:P
  store_bound:
    <<: *memory
    label_value: stores
    vendor_threshold: {big-cores: 20%}
    help: The core waits for stores to complete.
    remedy: Write less, prefetch the lines that are written, and look for false sharing.
    sample: {haswell-cores: "mem_uops_retired.all_stores:P", big-cores: "mem_inst_retired.all_stores:P"}
checks:
  flushed lines wait for loads: &cold {workload: cold-loads, metric: memory_stall_ratio, label_value: loads, min: 0.6}
  flushed lines wait past level 2: {<<: *cold, label_value: past_L2, min: 0.5}
  flushed lines wait for DRAM: {<<: *cold, label_value: DRAM, min: 0.4}
  additions do not wait for loads: {workload: adds, metric: memory_stall_ratio, label_value: loads, max: 0.1}
  additions do not wait past level 2: {workload: adds, metric: memory_stall_ratio, label_value: past_L2, max: 0.1}
footer: |
  If over 10% of cycles wait for DRAM, or 5% for L3, prefetch the data or make lookup tables smaller.
  Waiting for L1 points to chains of dependent loads, TLB misses or blocked loads (see the bundle
  load-blocks). Waiting for fill buffers points to too many prefetches at once.
