# A `code` holds on its `cpus`, or on every model. `codes` maps each code to its CPUs.
vendor: intel
events:
  # Architectural: the same on every model
  INST_RETIRED.ANY_P: {description: Instructions retired., unit: arch, code: event=0xc0}
  CPU_CLK_UNHALTED.THREAD_P: {description: Core cycles while this logical CPU is not halted., unit: arch, code: event=0x3c}
  BR_INST_RETIRED.ALL_BRANCHES: {description: Branches retired., unit: arch, code: event=0xc4}
  BR_MISP_RETIRED.ALL_BRANCHES: {description: Retired branches that had been mispredicted., unit: arch, code: event=0xc5}
  LONGEST_LAT_CACHE.REFERENCE: {description: Requests from this core that reach the last-level cache., unit: arch, code: "event=0x2e,umask=0x4f"}
  LONGEST_LAT_CACHE.MISS: {description: Requests from this core that the last-level cache cannot serve., unit: arch, code: "event=0x2e,umask=0x41"}

  # Fixed counters
  INST_RETIRED.ANY: {description: Instructions retired., unit: fixed, code: event=0xc0}
  CPU_CLK_UNHALTED.THREAD: {description: Core cycles while this logical CPU is not halted., unit: fixed, code: event=0x3c}
  CPU_CLK_UNHALTED.REF_TSC: {description: Cycles at the base frequency while not halted., unit: fixed, code: "event=0x00,umask=0x03"}
  TOPDOWN.SLOTS:
    description: Issue slots that this logical CPU had.
    unit: fixed
    code: event=0x00,umask=0x04
    cpus: [icelake-cores, goldencove-cores]

  # Clocks and power
  CPU_CLK_UNHALTED.DISTRIBUTED:
    description: The core's cycles, shared out among its busy logical CPUs.
    code: event=0xec,umask=0x02
    cpus: [icelake-cores, goldencove-cores]
  CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE:
    description: Ticks of the crystal clock while the SMT sibling is halted.
    code: event=0x3c,umask=0x02
    cpus: [big-cores]
  CPU_CLK_UNHALTED.REF_XCLK:
    description: Ticks of the crystal clock while this logical CPU is not halted.
    code: event=0x3c,umask=0x01
    cpus: [haswell-cores, skylake-cores, icelake-cores]
  CORE_POWER.LVL0_TURBO_LICENSE:
    description: Core cycles at license level 0, which allows the highest turbo frequency.
    code: event=0x28,umask=0x07
    cpus: [skylake-sp, cascadelake-sp, icelake-cores]
  CORE_POWER.LVL1_TURBO_LICENSE:
    description: Core cycles at license level 1, for heavy AVX2 or light AVX-512 code.
    code: event=0x28,umask=0x18
    cpus: [skylake-sp, cascadelake-sp, icelake-cores]
  CORE_POWER.LVL2_TURBO_LICENSE:
    description: Core cycles at license level 2, for heavy AVX-512 code.
    code: event=0x28,umask=0x20
    cpus: [skylake-sp, cascadelake-sp, icelake-cores]
  CORE_POWER.THROTTLE:
    description: Core cycles slowed down while a change of license is pending.
    code: event=0x28,umask=0x40
    cpus: [skylake-sp, cascadelake-sp]

  # Loads, stores and caches
  MEM_INST_RETIRED.ALL_LOADS:
    description: Retired instructions that load.
    code: event=0xd0,umask=0x81
    cpus: [skylake-cores, icelake-cores, goldencove-cores]
  MEM_INST_RETIRED.ALL_STORES:
    description: Retired instructions that store.
    code: event=0xd0,umask=0x82
    cpus: [skylake-cores, icelake-cores, goldencove-cores]
  MEM_INST_RETIRED.LOCK_LOADS:
    description: Retired atomic accesses.
    code: event=0xd0,umask=0x21
    cpus: [skylake-cores, icelake-cores, goldencove-cores]
  MEM_INST_RETIRED.SPLIT_LOADS:
    description: Retired loads that straddle two cache lines.
    code: event=0xd0,umask=0x41
    cpus: [skylake-cores, icelake-cores, goldencove-cores]
  MEM_INST_RETIRED.SPLIT_STORES:
    description: Retired stores that straddle two cache lines.
    code: event=0xd0,umask=0x42
    cpus: [skylake-cores, icelake-cores, goldencove-cores]
  MEM_UOPS_RETIRED.ALL_LOADS:
    description: Retired load micro-operations.
    code: event=0xd0,umask=0x81
    cpus: [haswell-cores, atom-cores, early-atom-cores]
  MEM_UOPS_RETIRED.ALL_STORES:
    description: Retired store micro-operations.
    code: event=0xd0,umask=0x82
    cpus: [haswell-cores, atom-cores, early-atom-cores]
  MEM_LOAD_RETIRED.L1_HIT:
    description: Retired loads served by the level 1 cache.
    code: event=0xd1,umask=0x01
    cpus: [skylake-cores, icelake-cores, goldencove-cores]
  MEM_LOAD_RETIRED.L1_MISS:
    description: Retired loads that had to go past the level 1 cache.
    code: event=0xd1,umask=0x08
    cpus: [skylake-cores, icelake-cores, goldencove-cores]
  MEM_LOAD_RETIRED.FB_HIT:
    description: Retired loads whose line was already on its way.
    code: event=0xd1,umask=0x40
    cpus: [skylake-cores, icelake-cores, goldencove-cores]
  MEM_LOAD_RETIRED.L2_HIT:
    description: Retired loads served by the level 2 cache.
    code: event=0xd1,umask=0x02
    cpus: [skylake-cores, icelake-cores, goldencove-cores]
  MEM_LOAD_RETIRED.L2_MISS:
    description: Retired loads that had to go past the level 2 cache.
    code: event=0xd1,umask=0x10
    cpus: [skylake-cores, icelake-cores, goldencove-cores]
  MEM_LOAD_RETIRED.L3_HIT:
    description: Retired loads served by the level 3 cache.
    code: event=0xd1,umask=0x04
    cpus: [skylake-cores, icelake-cores, goldencove-cores]
  MEM_LOAD_RETIRED.L3_MISS:
    description: Retired loads that had to go past the level 3 cache.
    code: event=0xd1,umask=0x20
    cpus: [skylake-cores, icelake-cores, goldencove-cores]
  MEM_LOAD_UOPS_RETIRED.L1_HIT:
    description: Retired loads served by the level 1 cache.
    code: event=0xd1,umask=0x01
    cpus: [haswell-cores, atom-cores, early-atom-cores]
  MEM_LOAD_UOPS_RETIRED.L1_MISS:
    description: Retired loads that had to go past the level 1 cache.
    codes:
      event=0xd1,umask=0x08: [haswell-cores, early-atom-cores, gracemont-cores]
      event=0xd1,umask=0x40: [crestmont-cores, clearwaterforest]
  MEM_LOAD_UOPS_RETIRED.HIT_LFB:
    description: Retired loads whose line was already on its way.
    code: event=0xd1,umask=0x40
    cpus: [haswell-cores]
  MEM_LOAD_UOPS_RETIRED.L2_HIT:
    description: Retired loads served by the level 2 cache.
    code: event=0xd1,umask=0x02
    cpus: [haswell-cores, atom-cores, early-atom-cores]
  MEM_LOAD_UOPS_RETIRED.L2_MISS:
    description: Retired loads that had to go past the level 2 cache.
    codes:
      event=0xd1,umask=0x10: [haswell-cores, early-atom-cores, gracemont-cores]
      event=0xd1,umask=0x80: [crestmont-cores, clearwaterforest]
  MEM_LOAD_UOPS_RETIRED.L3_HIT:
    description: Retired loads served by the level 3 cache.
    codes:
      event=0xd1,umask=0x04: [haswell-cores, snowridge, gracemont-cores]
      event=0xd1,umask=0x1c: [crestmont-cores, clearwaterforest]
  MEM_LOAD_UOPS_RETIRED.L3_MISS:
    description: Retired loads that had to go past the level 3 cache.
    code: event=0xd1,umask=0x20
    cpus: [haswell-cores]
  MEM_LOAD_UOPS_RETIRED.DRAM_HIT:
    description: Retired loads served by main memory.
    code: event=0xd1,umask=0x80
    cpus: [early-atom-cores, gracemont-cores]
  MEM_LOAD_UOPS_L3_MISS_RETIRED.ALL:
    description: Retired loads that had to go past the level 3 cache.
    code: event=0xd3,umask=0xff
    cpus: [sierraforest, clearwaterforest, grandridge]
  MEM_LOAD_L3_MISS_RETIRED.LOCAL_DRAM:
    description: Retired loads served by this socket's memory.
    code: event=0xd3,umask=0x01
    cpus: [skylake-sp, cascadelake-sp, icelake-sp, goldencove-cores]
  MEM_LOAD_L3_MISS_RETIRED.REMOTE_DRAM:
    description: Retired loads served by another socket's memory.
    code: event=0xd3,umask=0x02
    cpus: [skylake-sp, cascadelake-sp, icelake-sp, sapphirerapids, emeraldrapids, graniterapids]
  L1D.REPLACEMENT:
    description: Lines brought into the level 1 data cache.
    code: event=0x51,umask=0x01
    cpus: [big-cores]
  L1D_PEND_MISS.FB_FULL:
    description: Waits of a request for a free fill buffer.
    codes:
      event=0x48,umask=0x02,cmask=1: [haswell-cores]
      event=0x48,umask=0x02: [skylake-cores, icelake-cores, goldencove-cores]
  L1D_PEND_MISS.FB_FULL_PERIODS:
    description: Times that requests began to wait for a free fill buffer.
    code: event=0x48,umask=0x02,edge,cmask=1
    cpus: [icelake-cores, goldencove-cores]
  L1D_PEND_MISS.PENDING:
    description: Level 1 misses in flight, summed over cycles.
    code: event=0x48,umask=0x01
    cpus: [big-cores]
  L2_LINES_IN.ALL:
    description: Lines brought into the level 2 cache.
    codes:
      event=0xf1,umask=0x07: [haswell-cores]
      event=0xf1,umask=0x1f: [skylake-cores, icelake-cores]
      event=0x25,umask=0x1f: [goldencove-cores]
  L2_RQSTS.REFERENCES:
    description: Requests of any kind to the level 2 cache.
    code: event=0x24,umask=0xff
    cpus: [haswell-cores, skylake-cores, goldencove-cores, tigerlake, rocketlake]
  L2_RQSTS.MISS:
    description: Requests of any kind that the level 2 cache cannot serve.
    code: event=0x24,umask=0x3f
    cpus: [haswell-cores, skylake-cores, goldencove-cores, tigerlake, rocketlake]
  L2_RQSTS.ALL_CODE_RD:
    description: Fetches of code that reach the level 2 cache.
    code: event=0x24,umask=0xe4
    cpus: [big-cores]
  L2_RQSTS.CODE_RD_MISS:
    description: Fetches of code that the level 2 cache cannot serve.
    code: event=0x24,umask=0x24
    cpus: [big-cores]
  LD_BLOCKS.STORE_FORWARD:
    description: Loads held up by an earlier store that cannot be forwarded to them.
    codes:
      event=0x03,umask=0x02: [haswell-cores, skylake-cores, icelake-cores, crestmont-cores, clearwaterforest, early-atom-cores]
      event=0x03,umask=0x82: [goldencove-cores]
  LD_BLOCKS.NO_SR:
    description: Loads across two cache lines that wait for a split register.
    codes:
      event=0x03,umask=0x08: [haswell-cores, skylake-cores, icelake-cores]
      event=0x03,umask=0x88: [goldencove-cores]
  LD_BLOCKS.ADDRESS_ALIAS:
    description: Loads held up by a store whose address has the same low 12 bits.
    code: event=0x03,umask=0x04
    cpus: [goldencove-cores, atom-cores]
  LD_BLOCKS.4K_ALIAS:
    description: Loads held up by a store whose address has the same low 12 bits.
    code: event=0x03,umask=0x04
    cpus: [early-atom-cores]
  LD_BLOCKS_PARTIAL.ADDRESS_ALIAS:
    description: Loads held up by a store whose address has the same low 12 bits.
    code: event=0x07,umask=0x01
    cpus: [haswell-cores, skylake-cores, icelake-cores]

  # Address translation
  DTLB_LOAD_MISSES.WALK_COMPLETED:
    description: Page-table walks finished for loads.
    codes:
      event=0x08,umask=0x0e: [haswell-cores, skylake-cores, icelake-cores, atom-cores, snowridge]
      event=0x12,umask=0x0e: [goldencove-cores]
  DTLB_LOAD_MISSES.STLB_HIT:
    description: Loads whose translation came from the second-level TLB.
    codes:
      event=0x08,umask=0x60: [haswell-cores]
      event=0x08,umask=0x20: [skylake-cores, icelake-cores, crestmont-cores, clearwaterforest, snowridge]
      event=0x12,umask=0x20: [goldencove-cores]
  DTLB_STORE_MISSES.WALK_COMPLETED:
    description: Page-table walks finished for stores.
    codes:
      event=0x49,umask=0x0e: [haswell-cores, skylake-cores, icelake-cores, atom-cores, snowridge]
      event=0x13,umask=0x0e: [goldencove-cores]
  ITLB_MISSES.WALK_COMPLETED:
    description: Page-table walks finished for fetches of code.
    codes:
      event=0x85,umask=0x0e: [haswell-cores, skylake-cores, icelake-cores, atom-cores, snowridge]
      event=0x11,umask=0x0e: [goldencove-cores]
  MEM_UOPS_RETIRED.DTLB_MISS:
    description: Retired loads and stores that found no translation in either TLB.
    code: event=0xd0,umask=0x13
    cpus: [early-atom-cores]
  ITLB.MISS:
    description: Fetches of code that found no translation.
    code: event=0x81,umask=0x04
    cpus: [denverton]

  # Branches and speculation
  BR_INST_RETIRED.NEAR_TAKEN:
    description: Retired branches that were taken.
    codes:
      event=0xc4,umask=0x20: [big-cores]
      event=0xc4,umask=0xc0: [crestmont-cores, gracemont-cores]
      event=0xc4,umask=0xfb: [clearwaterforest]
  BR_INST_RETIRED.ALL_TAKEN_BRANCHES:
    description: Retired branches that were taken.
    code: event=0xc4,umask=0x80
    cpus: [denverton]
  BR_INST_RETIRED.NEAR_CALL:
    description: Retired calls.
    codes:
      event=0xc4,umask=0x02: [big-cores]
      event=0xc4,umask=0xf9: [crestmont-cores, gracemont-cores]
      event=0xc4,umask=0x30: [clearwaterforest]
  BACLEARS.ANY:
    description: Times that the decoder corrected the branch predictor.
    codes:
      event=0xe6,umask=0x1f: [haswell-cores]
      event=0xe6,umask=0x01: [skylake-cores, icelake-cores, atom-cores, snowridge]
      event=0x60,umask=0x01: [goldencove-cores]
  MACHINE_CLEARS.COUNT:
    description: Pipeline flushes for other causes than a branch.
    code: event=0xc3,umask=0x01,edge,cmask=1
    cpus: [big-cores]
  MACHINE_CLEARS.MEMORY_ORDERING:
    description: Pipeline flushes because another core wrote a line that was being read.
    code: event=0xc3,umask=0x02
    cpus: [big-cores, atom-cores, early-atom-cores]
  INT_MISC.RECOVERY_CYCLES:
    description: Cycles spent recovering from wrong speculation.
    codes:
      event=0x0d,umask=0x03,cmask=1: [haswell-cores]
      event=0x0d,umask=0x01: [skylake-cores, icelake-cores]
      event=0xad,umask=0x01: [goldencove-cores]
  INT_MISC.RECOVERY_CYCLES_ANY:
    description: Cycles in which either SMT sibling recovers from wrong speculation.
    codes:
      event=0x0d,umask=0x03,any,cmask=1: [haswell-cores]
      event=0x0d,umask=0x01,any: [skylake-cores]
  INT_MISC.CLEARS_COUNT:
    description: Recoveries from wrong speculation.
    codes:
      event=0x0d,umask=0x01,edge,cmask=1: [skylake-cores, icelake-cores]
      event=0xad,umask=0x01,edge,cmask=1: [goldencove-cores]
  INT_MISC.CLEAR_RESTEER_CYCLES:
    description: Cycles from a recovery from wrong speculation until the right path's first micro-operation.
    codes:
      event=0x0d,umask=0x80: [skylake-cores, icelake-cores]
      event=0xad,umask=0x80: [goldencove-cores]
  INT_MISC.UNKNOWN_BRANCH_CYCLES:
    description: Cycles lost because the decoder corrected the branch predictor.
    code: event=0xad,umask=0x40,frontend=0x7
    cpus: [goldencove-cores]
  INT_MISC.UOP_DROPPING:
    description: Slots whose micro-operations were dropped through no fault of the front end.
    codes:
      event=0x0d,umask=0x10: [icelake-cores]
      event=0xad,umask=0x10: [goldencove-cores]
  ISSUE_SLOTS_NOT_CONSUMED.RECOVERY:
    description: Slots lost while recovering from wrong speculation.
    code: event=0xca,umask=0x02
    cpus: [denverton]

  # Front end
  ICACHE.ACCESSES:
    description: Fetches from the instruction cache.
    code: event=0x80,umask=0x03
    cpus: [atom-cores, early-atom-cores]
  ICACHE.MISSES:
    description: Fetches that the instruction cache cannot serve.
    code: event=0x80,umask=0x02
    cpus: [haswell-cores, atom-cores, early-atom-cores]
  ICACHE.IFDATA_STALL:
    description: Cycles in which fetching waits for an instruction cache miss.
    code: event=0x80,umask=0x04
    cpus: [haswell-cores]
  ICACHE_16B.IFDATA_STALL:
    description: Cycles in which fetching waits for an instruction cache miss.
    code: event=0x80,umask=0x04
    cpus: [skylake-cores, icelake-cores]
  ICACHE_DATA.STALLS:
    description: Cycles in which fetching waits for an instruction cache miss.
    code: event=0x80,umask=0x04
    cpus: [icelake-cores, goldencove-cores]
  DSB2MITE_SWITCHES.PENALTY_CYCLES:
    description: Cycles lost in changing from the micro-operation cache to the decoders.
    codes:
      event=0xab,umask=0x02: [haswell-cores, skylake-cores, icelake-cores]
      event=0x61,umask=0x02: [goldencove-cores]
  IDQ.DSB_UOPS:
    description: Micro-operations supplied by the micro-operation cache.
    code: event=0x79,umask=0x08
    cpus: [big-cores]
  IDQ.MITE_UOPS:
    description: Micro-operations supplied by the decoders.
    code: event=0x79,umask=0x04
    cpus: [big-cores]
  IDQ.MS_UOPS:
    description: Micro-operations supplied by microcode.
    codes:
      event=0x79,umask=0x30: [haswell-cores, skylake-cores, icelake-cores]
      event=0x79,umask=0x20: [goldencove-cores]
  IDQ.MS_SWITCHES:
    description: Changes to microcode.
    codes:
      event=0x79,umask=0x30,edge,cmask=1: [haswell-cores, skylake-cores, icelake-cores]
      event=0x79,umask=0x20,edge,cmask=1: [goldencove-cores]
  LSD.UOPS:
    description: Micro-operations replayed by the loop buffer.
    code: event=0xa8,umask=0x01
    cpus: [big-cores]
  IDQ_UOPS_NOT_DELIVERED.CORE:
    description: Slots that the front end left empty although the back end was ready.
    code: event=0x9c,umask=0x01
    cpus: [big-cores]
  IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE:
    description: Cycles in which the front end left all slots empty.
    codes:
      event=0x9c,umask=0x01,cmask=4: [haswell-cores, skylake-cores]
      event=0x9c,umask=0x01,cmask=5: [icelake-cores]
      event=0x9c,umask=0x01,cmask=6: [goldencove-cores]
  IDQ_UOPS_NOT_DELIVERED.CYCLES_FE_WAS_OK:
    description: Cycles in which the front end left no slot empty.
    code: event=0x9c,umask=0x01,inv,cmask=1
    cpus: [big-cores]
  UOPS_NOT_DELIVERED.ANY:
    description: Slots that the front end left empty although the back end was ready.
    code: event=0x9c
    cpus: [denverton]

  # Back end
  UOPS_ISSUED.ANY:
    description: Micro-operations issued to the back end.
    codes:
      event=0x0e,umask=0x01: [haswell-cores, skylake-cores, icelake-cores]
      event=0xae,umask=0x01: [goldencove-cores]
      event=0x0e: [atom-cores, early-atom-cores]
  UOPS_RETIRED.RETIRE_SLOTS:
    description: Retirement slots used.
    code: event=0xc2,umask=0x02
    cpus: [haswell-cores, skylake-cores]
  UOPS_RETIRED.MACRO_FUSED:
    description: Retired micro-operations that stand for two fused instructions.
    code: event=0xc2,umask=0x04
    cpus: [skylake-cores]
  UOPS_RETIRED.SLOTS:
    description: Retirement slots used.
    code: event=0xc2,umask=0x02
    cpus: [icelake-cores, goldencove-cores]
  UOPS_RETIRED.ANY:
    description: Micro-operations retired.
    code: event=0xc2
    cpus: [denverton]
  RESOURCE_STALLS.ANY:
    description: Cycles in which the back end has no room for more work.
    code: event=0xa2,umask=0x01
    cpus: [haswell-cores, skylake-cores]
  RESOURCE_STALLS.SB:
    description: Cycles in which issue waits for room in the store buffer.
    code: event=0xa2,umask=0x08
    cpus: [big-cores]
  CYCLE_ACTIVITY.CYCLES_NO_EXECUTE:
    description: Cycles in which nothing executes.
    code: event=0xa3,umask=0x04,cmask=4
    cpus: [haswell-cores]
  CYCLE_ACTIVITY.STALLS_TOTAL:
    description: Cycles in which nothing executes.
    code: event=0xa3,umask=0x04,cmask=4
    cpus: [broadwell-cores, skylake-cores, icelake-cores, goldencove-cores]
  CYCLE_ACTIVITY.STALLS_LDM_PENDING:
    description: Cycles in which nothing executes and a load is under way.
    code: event=0xa3,umask=0x06,cmask=6
    cpus: [haswell-cores]
  CYCLE_ACTIVITY.STALLS_MEM_ANY:
    description: Cycles in which nothing executes and a load is under way.
    codes:
      event=0xa3,umask=0x06,cmask=6: [broadwell-cores]
      event=0xa3,umask=0x14,cmask=20: [skylake-cores, icelake-cores]
  CYCLE_ACTIVITY.STALLS_L1D_PENDING:
    description: Cycles in which nothing executes and a load has missed level 1.
    code: event=0xa3,umask=0x0c,cmask=12
    cpus: [haswell-cores]
  CYCLE_ACTIVITY.STALLS_L1D_MISS:
    description: Cycles in which nothing executes and a load has missed level 1.
    code: event=0xa3,umask=0x0c,cmask=12
    cpus: [broadwell-cores, skylake-cores, icelake-cores, goldencove-cores]
  CYCLE_ACTIVITY.STALLS_L2_PENDING:
    description: Cycles in which nothing executes and a load has missed level 2.
    code: event=0xa3,umask=0x05,cmask=5
    cpus: [haswell-cores]
  CYCLE_ACTIVITY.STALLS_L2_MISS:
    description: Cycles in which nothing executes and a load has missed level 2.
    code: event=0xa3,umask=0x05,cmask=5
    cpus: [broadwell-cores, skylake-cores, icelake-cores, goldencove-cores]
  CYCLE_ACTIVITY.STALLS_L3_MISS:
    description: Cycles in which nothing executes and a load has missed level 3.
    code: event=0xa3,umask=0x06,cmask=6
    cpus: [skylake-cores, icelake-cores, goldencove-cores]
  MEMORY_ACTIVITY.STALLS_L1D_MISS:
    description: Cycles in which nothing executes and a load has missed level 1.
    code: event=0x47,umask=0x03,cmask=3
    cpus: [goldencove-cores]
  MEMORY_ACTIVITY.STALLS_L2_MISS:
    description: Cycles in which nothing executes and a load has missed level 2.
    code: event=0x47,umask=0x05,cmask=5
    cpus: [goldencove-cores]
  MEMORY_ACTIVITY.STALLS_L3_MISS:
    description: Cycles in which nothing executes and a load has missed level 3.
    code: event=0x47,umask=0x09,cmask=9
    cpus: [goldencove-cores]
  EXE_ACTIVITY.BOUND_ON_LOADS:
    description: Cycles in which nothing executes and a load is under way.
    code: event=0xa6,umask=0x21,cmask=5
    cpus: [goldencove-cores, tigerlake]
  EXE_ACTIVITY.BOUND_ON_STORES:
    description: Cycles with a full store buffer and no load to blame.
    codes:
      event=0xa6,umask=0x40: [skylake-cores]
      event=0xa6,umask=0x40,cmask=2: [icelake-cores, goldencove-cores]
  EXE_ACTIVITY.1_PORTS_UTIL:
    description: Cycles in which just one micro-operation executes.
    code: event=0xa6,umask=0x02
    cpus: [skylake-cores, icelake-cores, goldencove-cores]
  EXE_ACTIVITY.2_PORTS_UTIL:
    description: Cycles in which just two micro-operations execute.
    code: event=0xa6,umask=0x04
    cpus: [skylake-cores, icelake-cores, goldencove-cores]
  UOPS_DISPATCHED_PORT.PORT_0:
    description: Micro-operations sent to port 0.
    code: event=0xa1,umask=0x01
    cpus: [haswell-cores, skylake-cores]
  UOPS_DISPATCHED_PORT.PORT_1:
    description: Micro-operations sent to port 1.
    code: event=0xa1,umask=0x02
    cpus: [haswell-cores, skylake-cores]
  UOPS_DISPATCHED_PORT.PORT_5:
    description: Micro-operations sent to port 5.
    code: event=0xa1,umask=0x20
    cpus: [haswell-cores, skylake-cores]
  UOPS_DISPATCHED_PORT.PORT_6:
    description: Micro-operations sent to port 6.
    code: event=0xa1,umask=0x40
    cpus: [haswell-cores, skylake-cores]
  UOPS_DISPATCHED.PORT_0:
    description: Micro-operations sent to port 0.
    codes:
      event=0xa1,umask=0x01: [icelake-cores]
      event=0xb2,umask=0x01: [goldencove-cores]
  UOPS_DISPATCHED.PORT_1:
    description: Micro-operations sent to port 1.
    codes:
      event=0xa1,umask=0x02: [icelake-cores]
      event=0xb2,umask=0x02: [goldencove-cores]
  UOPS_DISPATCHED.PORT_5:
    description: Micro-operations sent to port 5.
    code: event=0xa1,umask=0x20
    cpus: [icelake-cores]
  UOPS_DISPATCHED.PORT_5_11:
    description: Micro-operations sent to ports 5 and 11.
    code: event=0xb2,umask=0x20
    cpus: [goldencove-cores]
  UOPS_DISPATCHED.PORT_6:
    description: Micro-operations sent to port 6.
    codes:
      event=0xa1,umask=0x40: [icelake-cores]
      event=0xb2,umask=0x40: [goldencove-cores]
  UOPS_DISPATCHED.PORT_2_3:
    description: Micro-operations sent to the two load ports.
    code: event=0xa1,umask=0x04
    cpus: [icelake-cores]
  UOPS_DISPATCHED.PORT_2_3_10:
    description: Micro-operations sent to the three load ports.
    code: event=0xb2,umask=0x04
    cpus: [goldencove-cores]
  UOPS_DISPATCHED.PORT_4_9:
    description: Micro-operations sent to the ports for stored data.
    codes:
      event=0xa1,umask=0x10: [icelake-cores]
      event=0xb2,umask=0x10: [goldencove-cores]
  UOPS_DISPATCHED.PORT_7_8:
    description: Micro-operations sent to the ports for store addresses.
    codes:
      event=0xa1,umask=0x80: [icelake-cores]
      event=0xb2,umask=0x80: [goldencove-cores]
  TOPDOWN_RETIRING.ALL:
    description: Slots that did useful work.
    codes:
      event=0xc2: [snowridge, gracemont-cores]
      event=0x72: [crestmont-cores]
  TOPDOWN_RETIRING.ALL_P:
    description: Slots that did useful work.
    code: event=0xc2,umask=0x02
    cpus: [clearwaterforest]
  TOPDOWN_BAD_SPECULATION.ALL:
    description: Slots lost to wrong speculation.
    codes:
      event=0x73: [crestmont-cores, gracemont-cores]
      event=0x73,umask=0x06: [snowridge]
  TOPDOWN_BAD_SPECULATION.ALL_P:
    description: Slots lost to wrong speculation.
    code: event=0x73
    cpus: [clearwaterforest]
  TOPDOWN_FE_BOUND.ALL:
    description: Slots that the front end left empty.
    code: event=0x71
    cpus: [crestmont-cores, snowridge, gracemont-cores]
  TOPDOWN_FE_BOUND.ALL_P:
    description: Slots that the front end left empty.
    code: event=0x9c,umask=0x01
    cpus: [clearwaterforest]
  TOPDOWN_BE_BOUND.ALL:
    description: Slots for which the back end had no room.
    codes:
      event=0x74: [crestmont-cores, snowridge, gracemont-cores]
      event=0xa4,umask=0x02: [clearwaterforest]
  TOPDOWN_BE_BOUND.ALL_P:
    description: Slots for which the back end had no room.
    code: event=0xa4,umask=0x02
    cpus: [clearwaterforest]

  # Floating point
  FP_ARITH_INST_RETIRED.SCALAR_DOUBLE:
    description: Retired scalar arithmetic on doubles.
    code: event=0xc7,umask=0x01
    cpus: [broadwell-cores, skylake-cores, icelake-cores, goldencove-cores]
  FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE:
    description: Retired 256-bit arithmetic on doubles.
    code: event=0xc7,umask=0x10
    cpus: [broadwell-cores, skylake-cores, icelake-cores, goldencove-cores]
  FP_ARITH_INST_RETIRED.256B_PACKED_SINGLE:
    description: Retired 256-bit arithmetic on floats.
    code: event=0xc7,umask=0x20
    cpus: [broadwell-cores, skylake-cores, icelake-cores, goldencove-cores]
  FP_ARITH_INST_RETIRED.512B_PACKED_DOUBLE:
    description: Retired 512-bit arithmetic on doubles.
    code: event=0xc7,umask=0x40
    cpus: [skylake-sp, cascadelake-sp, icelake-cores, sapphirerapids, emeraldrapids, graniterapids]
  FP_ARITH_INST_RETIRED.512B_PACKED_SINGLE:
    description: Retired 512-bit arithmetic on floats.
    code: event=0xc7,umask=0x80
    cpus: [skylake-sp, cascadelake-sp, icelake-cores, sapphirerapids, emeraldrapids, graniterapids]

# The kernel's names for the metrics register and for TSX. They count only where sysfs lists them.
sources:
  cpu:
    vendor: intel
    events:
      slots:
        description: Issue slots that this logical CPU had.
        unit: fixed
        code: event=0x00,umask=0x04
        cpus: [icelake-cores, goldencove-cores]
      topdown-retiring:
        description: Slots that did useful work.
        unit: fixed
        code: event=0x00,umask=0x80
        cpus: [icelake-cores, goldencove-cores]
      topdown-bad-spec:
        description: Slots lost to wrong speculation.
        unit: fixed
        code: event=0x00,umask=0x81
        cpus: [icelake-cores, goldencove-cores]
      topdown-fe-bound:
        description: Slots that the front end left empty.
        unit: fixed
        code: event=0x00,umask=0x82
        cpus: [icelake-cores, goldencove-cores]
      topdown-be-bound:
        description: Slots for which the back end had no room.
        unit: fixed
        code: event=0x00,umask=0x83
        cpus: [icelake-cores, goldencove-cores]
      topdown-heavy-ops:
        description: Slots retiring instructions of several micro-operations.
        unit: fixed
        code: event=0x00,umask=0x84
        cpus: [goldencove-cores]
      topdown-br-mispredict:
        description: Slots lost to mispredicted branches.
        unit: fixed
        code: event=0x00,umask=0x85
        cpus: [goldencove-cores]
      topdown-fetch-lat:
        description: Slots of cycles in which the front end supplied nothing.
        unit: fixed
        code: event=0x00,umask=0x86
        cpus: [goldencove-cores]
      topdown-mem-bound:
        description: Slots in which the back end waited for memory.
        unit: fixed
        code: event=0x00,umask=0x87
        cpus: [goldencove-cores]
      cycles-t: {description: Cycles in a TSX transaction., code: "event=0x3c,in_tx=1", cpus: &tsx [haswell-cores, skylake-cores, icelake-sp, sapphirerapids, emeraldrapids, graniterapids]}
      cycles-ct: {description: Cycles in TSX transactions that commit., code: "event=0x3c,in_tx=1,in_tx_cp=1", cpus: *tsx}
      tx-start: {description: TSX transactions begun., code: "event=0xc9,umask=0x01", cpus: *tsx}
      el-start: {description: Locks elided., code: "event=0xc8,umask=0x01", cpus: [haswell-cores, skylake-cores, icelake-sp]}
