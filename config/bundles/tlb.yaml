# yaml-language-server: $schema=../schema/bundle.json
description: Page-table walks for data and for code.
scopes: [cpu, thread, cgroup, region]
split: true
counters:
  tlb_base_instructions: {event: instructions, help: Instructions retired.}
  data_page_walks: {help: "Page-table walks for data. On CPUs that have store_page_walks, only the walks for loads."}
  store_page_walks: {help: "Page-table walks for stores, on CPUs that count them separately."}
  code_page_walks: {help: Page-table walks for fetches of code.}
  l1_dtlb_misses: {help: Misses of the first-level data TLB.}
  l1_itlb_misses: {help: Misses of the first-level instruction TLB.}
  l2_tlb_lookups: {help: "Lookups in the second-level TLB, for code and data."}
  l2_tlb_misses: {help: "Misses of the second-level TLB, for code and data."}
terms:
  data_walks: data_page_walks
metrics:
  page_walks_per_packet:
    title: Walks/Packet
    help: Page-table walks per packet.
    label: kind
    formulas: {data: data_walks / packets, code: code_page_walks / packets}
  page_walks_per_instruction:
    title: Walks/Instruction
    help: Page-table walks per instruction.
    label: kind
    formulas: {data: data_walks / tlb_base_instructions, code: code_page_walks / tlb_base_instructions}
  l2_tlb_miss_ratio:
    title: L2 Missed
    help: >-
      With the label value all, the share of lookups in the second-level TLB that miss, as Arm defines it. With data or
      code, the share of first-level TLB misses that end in a page-table walk, which on Arm can be much smaller.
    percent: true
    label: kind
    formulas:
      all: l2_tlb_misses / l2_tlb_lookups
      data: data_walks / l1_dtlb_misses
      code: code_page_walks / l1_itlb_misses
variants:
  - requires: {cpus: [big-cores, atom-cores, snowridge]}
    events:
      data_page_walks: DTLB_LOAD_MISSES.WALK_COMPLETED
      store_page_walks: DTLB_STORE_MISSES.WALK_COMPLETED
      code_page_walks: ITLB_MISSES.WALK_COMPLETED
    terms: {data_walks: data_page_walks + store_page_walks}
  # It counts the misses that start walks, and for data only those that retire.
  - requires: {cpus: [denverton]}
    events: {data_page_walks: MEM_UOPS_RETIRED.DTLB_MISS, code_page_walks: ITLB.MISS}
  - requires: {cpus: [zen1, zen2, zen3]}
    events: {data_page_walks: l2_dtlb_misses, code_page_walks: l2_itlb_misses, l1_dtlb_misses: ls_l1_d_tlb_miss.all}
  - requires: {cpus: [zen4, zen5]}
    events:
      data_page_walks: ls_l1_d_tlb_miss.all_l2_miss
      code_page_walks: bp_l1_tlb_miss_l2_tlb_miss.all
      l1_dtlb_misses: ls_l1_d_tlb_miss.all
  - requires: {cpus: [ampereone-cores, other-arm-cores]}
    events: &arm
      data_page_walks: DTLB_WALK
      code_page_walks: ITLB_WALK
      l1_dtlb_misses: L1D_TLB_REFILL
      l1_itlb_misses: L1I_TLB_REFILL
  - requires: {cpus: [neoverse]}
    events: {<<: *arm, l2_tlb_lookups: L2D_TLB, l2_tlb_misses: L2D_TLB_REFILL}
checks:
  loads among many pages walk:
    {workload: page-loads, metric: page_walks_per_packet, label_value: data, min: 0.5, note: Broadwell has erratum BDM69.}
  loads among few pages hit: {workload: few-page-loads, metric: page_walks_per_packet, label_value: data, max: 0.02}
  stores among many pages walk: {workload: page-stores, metric: page_walks_per_packet, label_value: data, min: 0.3}
  jumps among many pages walk: {workload: page-jumps, metric: page_walks_per_packet, label_value: code, min: 0.3}
  many pages miss level 2: {workload: page-loads, metric: l2_tlb_miss_ratio, label_value: all, min: 0.3}
footer: |
  A page-table walk takes tens to hundreds of cycles, and more in a virtual machine. If there is
  more than one walk per 1,000 instructions, use huge pages.
