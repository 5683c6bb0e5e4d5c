description: Page-table walks for data and for code.
scopes: [cpu, thread, cgroup, region]
counters:
  tlb_base_instructions: {event: instructions, help: Instructions retired.}
  data_page_walks: {help: "Page-table walks for data. On Intel, for loads alone."}
  store_page_walks: {help: "Page-table walks for stores, where the CPU counts them apart."}
  code_page_walks: {help: Page-table walks for fetches of code.}
  l1_dtlb_misses: {help: Misses of the first-level data TLB.}
  l1_itlb_misses: {help: Misses of the first-level instruction TLB.}
terms:
  data_walks: data_page_walks
metrics:
  page_walks_per_packet:
    title: Walks/Packet
    help: Page-table walks for each packet.
    label: kind
    formulas: {data: data_walks / packets, code: code_page_walks / packets}
  page_walks_per_instruction:
    title: Walks/Instruction
    help: Page-table walks for each instruction.
    label: kind
    formulas: {data: data_walks / tlb_base_instructions, code: code_page_walks / tlb_base_instructions}
  l2_tlb_miss_ratio:
    title: L2 Missed
    help: Share of first-level TLB misses that end in a walk.
    percent: true
    label: kind
    formulas: {data: data_walks / l1_dtlb_misses, code: code_page_walks / l1_itlb_misses}
variants:
  - requires: {cpus: [big-cores, atom-cores]}
    events:
      data_page_walks: DTLB_LOAD_MISSES.WALK_COMPLETED
      store_page_walks: DTLB_STORE_MISSES.WALK_COMPLETED
      code_page_walks: ITLB_MISSES.WALK_COMPLETED
    terms: {data_walks: data_page_walks + store_page_walks}
  - requires: {cpus: [zen2, zen3]}
    events: {data_page_walks: l2_dtlb_misses, code_page_walks: l2_itlb_misses, l1_dtlb_misses: ls_l1_d_tlb_miss.all}
  - requires: {cpus: [zen4, zen5]}
    events:
      data_page_walks: ls_l1_d_tlb_miss.all_l2_miss
      code_page_walks: bp_l1_tlb_miss_l2_tlb_miss.all
      l1_dtlb_misses: ls_l1_d_tlb_miss.all
  - requires: {vendor: arm}
    events:
      data_page_walks: DTLB_WALK
      code_page_walks: ITLB_WALK
      l1_dtlb_misses: L1D_TLB_REFILL
      l1_itlb_misses: L1I_TLB_REFILL
footer: |
  A walk takes tens to hundreds of cycles, and more in a virtual machine. More than one in 1,000
  instructions calls for huge pages.
