# A `code` holds on its `cpus`, or on every model. `codes` maps each code to its CPUs.
vendor: amd
events:
  # The same on every model
  ex_ret_instr: {description: Instructions retired., unit: arch, code: event=0xc0}
  ls_not_halted_cyc: {description: Core cycles while not halted., unit: arch, code: event=0x76}
  ex_ret_brn: {description: Branches retired., unit: arch, code: event=0xc2}
  ex_ret_brn_misp: {description: Retired branches that had been mispredicted., unit: arch, code: event=0xc3}

  # Branches and retirement
  ex_ret_brn_tkn:
    description: Retired branches that were taken.
    code: event=0xc4
    cpus: [zen]
  ex_ret_ops:
    description: Macro-operations retired.
    code: event=0xc1
    cpus: [zen3, zen4, zen5]
  ex_ret_ucode_ops:
    description: Retired macro-operations that came from microcode.
    code: event=0x1c2
    cpus: [zen4, zen5]
  resyncs_or_nc_redirects:
    description: Restarts of the pipeline for other causes than a mispredicted branch.
    code: event=0x96
    cpus: [zen4]
  bp_redirects.resync:
    description: Restarts of the pipeline for other causes than a mispredicted branch.
    code: event=0x9f,umask=0x01
    cpus: [zen5]
  ex_no_retire.not_complete:
    description: Cycles in which nothing retires because the oldest operation is unfinished.
    code: event=0xd6,umask=0x02
    cpus: [zen4, zen5]
  ex_no_retire.load_not_complete:
    description: Cycles in which nothing retires because the oldest operation waits for a load.
    code: event=0xd6,umask=0xa2
    cpus: [zen4, zen5]
  ex_div_busy:
    description: Cycles in which the divider works.
    code: event=0xd3
    cpus: [zen]

  # Loads, stores and caches
  ls_dispatch.ld_dispatch:
    description: Operations dispatched that only load.
    code: event=0x29,umask=0x01
    cpus: [zen]
  ls_dispatch.store_dispatch:
    description: Operations dispatched that only store.
    code: event=0x29,umask=0x02
    cpus: [zen]
  ls_dispatch.ld_st_dispatch:
    description: Operations dispatched that load and store one address.
    code: event=0x29,umask=0x04
    cpus: [zen]
  ls_bad_status2.stli_other:
    description: Loads held up by an earlier store that cannot be forwarded to them.
    code: event=0x24,umask=0x02
    cpus: [zen2, zen3, zen4, zen5]
  ls_mab_alloc.loads:
    description: Loads that start to bring a line into the level 1 data cache.
    code: event=0x41,umask=0x01
    cpus: [zen1]
  ls_mab_alloc.stores:
    description: Stores that start to bring a line into the level 1 data cache.
    code: event=0x41,umask=0x02
    cpus: [zen1]
  ls_dmnd_fills_from_sys.all:
    description: Lines brought into the level 1 data cache on demand.
    code: event=0x43,umask=0xff
    cpus: [zen4, zen5]
  ls_dmnd_fills_from_sys.local_l2:
    description: Demand fills from the level 2 cache.
    code: event=0x43,umask=0x01
    cpus: [zen4, zen5]
  ls_dmnd_fills_from_sys.local_ccx:
    description: Demand fills from the level 3 cache or a core that shares it.
    code: event=0x43,umask=0x02
    cpus: [zen4, zen5]
  ls_dmnd_fills_from_sys.dram_io_near:
    description: Demand fills from this node's memory or devices.
    code: event=0x43,umask=0x08
    cpus: [zen4, zen5]
  ls_dmnd_fills_from_sys.dram_io_far:
    description: Demand fills from another node's memory or devices.
    code: event=0x43,umask=0x40
    cpus: [zen4, zen5]
  ls_dmnd_fills_from_sys.mem_io_local:
    description: Demand fills from this node's memory or devices.
    code: event=0x43,umask=0x08
    cpus: [zen3]
  ls_dmnd_fills_from_sys.mem_io_remote:
    description: Demand fills from another node's memory or devices.
    code: event=0x43,umask=0x40
    cpus: [zen3]
  l2_request_g1.cacheable_ic_read:
    description: Fetches of code that reach the level 2 cache.
    code: event=0x60,umask=0x10
    cpus: [zen]
  l2_cache_req_stat.ic_fill_miss:
    description: Fetches of code that the level 2 cache cannot serve.
    code: event=0x64,umask=0x01
    cpus: [zen]
  l2_cache_req_stat.ls_rd_blk_c:
    description: Requests for data that the level 2 cache cannot serve.
    code: event=0x64,umask=0x08
    cpus: [zen]
  l2_cache_req_stat.ic_dc_miss_in_l2:
    description: Requests for code or data that the level 2 cache cannot serve.
    code: event=0x64,umask=0x09
    cpus: [zen]
  ic_tag_hit_miss.all_instruction_cache_accesses:
    description: Fetches from the instruction cache.
    code: event=0x18e,umask=0x1f
    cpus: [zen3, zen4, zen5]
  ic_tag_hit_miss.instruction_cache_miss:
    description: Fetches that the instruction cache cannot serve.
    code: event=0x18e,umask=0x18
    cpus: [zen3, zen4, zen5]

  # Address translation
  ls_l1_d_tlb_miss.all:
    description: Data accesses that miss the first-level TLB.
    code: event=0x45,umask=0xff
    cpus: [zen]
  ls_l1_d_tlb_miss.all_l2_miss:
    description: Data accesses that miss both levels of TLB.
    code: event=0x45,umask=0xf0
    cpus: [zen4, zen5]
  l2_dtlb_misses:
    description: Data accesses that miss both levels of TLB.
    code: event=0x45,umask=0xf0
    cpus: [zen1, zen2, zen3]
  bp_l1_tlb_miss_l2_tlb_miss.all:
    description: Fetches of code that miss both levels of TLB.
    code: event=0x85,umask=0x0f
    cpus: [zen4, zen5]
  l2_itlb_misses:
    description: Fetches of code that miss both levels of TLB.
    code: event=0x85,umask=0x07
    cpus: [zen1, zen2, zen3]

  # Dispatch
  de_dis_uop_queue_empty_di0:
    description: Cycles in which the queue of decoded operations is empty.
    code: event=0xa9
    cpus: [zen2, zen3]
  de_op_queue_empty:
    description: Cycles in which the queue of decoded operations is empty.
    code: event=0xa9
    cpus: [zen4, zen5]
  ic_fetch_stall.ic_stall_back_pressure:
    description: Cycles in which fetching waits for later stages. AMD supports it only on Zen 1.
    code: event=0x87,umask=0x01
    cpus: [zen1, zen2, zen3]
  ic_fetch_stall.ic_stall_dq_empty:
    description: Cycles in which fetching has nothing for the decoders.
    code: event=0x87,umask=0x02
    cpus: [zen1]
  de_dis_uops_from_decoder.decoder_dispatched:
    description: Operations supplied by the decoders.
    code: event=0xaa,umask=0x01
    cpus: [zen2]
  de_dis_uops_from_decoder.opcache_dispatched:
    description: Operations supplied by the operation cache.
    code: event=0xaa,umask=0x02
    cpus: [zen2]
  de_src_op_disp.all:
    description: Operations dispatched.
    code: event=0xaa,umask=0x07
    cpus: [zen4, zen5]
  de_src_op_disp.decoder:
    description: Operations supplied by the decoders.
    code: event=0xaa,umask=0x01
    cpus: [zen4]
  de_src_op_disp.x86_decoder:
    description: Operations supplied by the decoders.
    code: event=0xaa,umask=0x01
    cpus: [zen5]
  de_src_op_disp.op_cache:
    description: Operations supplied by the operation cache.
    code: event=0xaa,umask=0x02
    cpus: [zen4, zen5]
  de_src_op_disp.loop_buffer:
    description: Operations replayed by the loop buffer.
    code: event=0xaa,umask=0x04
    cpus: [zen4]
  de_no_dispatch_per_slot.no_ops_from_frontend:
    description: Slots that the front end left empty.
    code: event=0x1a0,umask=0x01
    cpus: [zen4, zen5]
  de_no_dispatch_per_slot.backend_stalls:
    description: Slots for which the back end had no room.
    code: event=0x1a0,umask=0x1e
    cpus: [zen4, zen5]
  de_no_dispatch_per_slot.smt_contention:
    description: Slots that went to the SMT sibling.
    code: event=0x1a0,umask=0x60
    cpus: [zen4, zen5]
