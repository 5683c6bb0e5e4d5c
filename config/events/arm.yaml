# A `code` holds on its `cpus`, or on every model. `codes` maps each code to its CPUs.
vendor: arm
events:
  # Common events. A core tells the kernel which of them it has.
  CPU_CYCLES: {description: Core cycles., unit: arch, code: event=0x11}
  INST_RETIRED: {description: Instructions retired., unit: arch, code: event=0x08}
  INST_SPEC: {description: "Operations executed, on the right path or not.", unit: arch, code: event=0x1b}
  EXC_TAKEN: {description: Exceptions and interrupts taken., unit: arch, code: event=0x09}
  BR_RETIRED: {description: Branches retired., unit: arch, code: event=0x21}
  BR_MIS_PRED_RETIRED: {description: Retired branches that had been mispredicted., unit: arch, code: event=0x22}
  BR_PRED: {description: "Predictable branches executed, on the right path or not.", unit: arch, code: event=0x12}
  BR_MIS_PRED: {description: "Mispredicted branches executed, on the right path or not.", unit: arch, code: event=0x10}
  L1D_CACHE: {description: Accesses to the level 1 data cache., unit: arch, code: event=0x04}
  L1D_CACHE_REFILL: {description: Lines brought into the level 1 data cache., unit: arch, code: event=0x03}
  L1D_CACHE_WB: {description: Lines written back from the level 1 data cache., unit: arch, code: event=0x15}
  L1I_CACHE: {description: Fetches from the instruction cache., unit: arch, code: event=0x14}
  L1I_CACHE_REFILL: {description: Lines brought into the instruction cache., unit: arch, code: event=0x01}
  L2D_CACHE: {description: Accesses to the level 2 cache., unit: arch, code: event=0x16}
  L2D_CACHE_REFILL: {description: Lines brought into the level 2 cache., unit: arch, code: event=0x17}
  L2D_CACHE_WB: {description: Lines written back from the level 2 cache., unit: arch, code: event=0x18}
  L3D_CACHE: {description: Accesses to the cluster's level 3 cache., unit: arch, code: event=0x2b}
  L3D_CACHE_REFILL: {description: Lines brought into the cluster's level 3 cache., unit: arch, code: event=0x2a}
  LL_CACHE_RD: {description: Reads that reach the last-level cache., unit: arch, code: event=0x36}
  LL_CACHE_MISS_RD: {description: Reads that the last-level cache cannot serve., unit: arch, code: event=0x37}
  L1D_TLB: {description: Lookups in the first-level data TLB., unit: arch, code: event=0x25}
  L1D_TLB_REFILL: {description: Misses of the first-level data TLB., unit: arch, code: event=0x05}
  L1I_TLB: {description: Lookups in the first-level instruction TLB., unit: arch, code: event=0x26}
  L1I_TLB_REFILL: {description: Misses of the first-level instruction TLB., unit: arch, code: event=0x02}
  L2D_TLB: {description: Lookups in the second-level TLB., unit: arch, code: event=0x2f}
  L2D_TLB_REFILL: {description: Misses of the second-level TLB., unit: arch, code: event=0x2d}
  DTLB_WALK: {description: Page-table walks for data., unit: arch, code: event=0x34}
  ITLB_WALK: {description: Page-table walks for code., unit: arch, code: event=0x35}
  MEM_ACCESS: {description: Loads and stores., unit: arch, code: event=0x13}
  BUS_ACCESS: {description: Transfers between the core and the rest of the chip., unit: arch, code: event=0x19}
  REMOTE_ACCESS: {description: Accesses served by another socket., unit: arch, code: event=0x31}
  MEMORY_ERROR: {description: Parity and ECC errors in the core's own memories., unit: arch, code: event=0x1a}
  STALL_FRONTEND: {description: Cycles in which the front end has nothing to issue., unit: arch, code: event=0x23}
  STALL_BACKEND: {description: Cycles in which the back end accepts nothing., unit: arch, code: event=0x24}

  # By model. A core does not tell whether it has a code from 0x40 to 0xbf, so `part_of` names a common event to go by.
  MEM_ACCESS_RD:
    description: Loads.
    code: event=0x66
    part_of: MEM_ACCESS
    cpus: [neoverse, ampereone-cores]
  MEM_ACCESS_WR:
    description: Stores.
    code: event=0x67
    part_of: MEM_ACCESS
    cpus: [neoverse, ampereone-cores]
  UNALIGNED_LDST_SPEC:
    description: Loads and stores that are not aligned.
    code: event=0x6a
    part_of: INST_SPEC
    cpus: [neoverse-n1, neoverse-n2, neoverse-v1, neoverse-v2, neoverse-v3, cobalt-100, ampereone]
  OP_SPEC:
    description: Micro-operations executed, on the right path or not.
    code: event=0x3b
    cpus: [neoverse-with-slots, ampereone-cores]
  OP_RETIRED:
    description: Micro-operations retired.
    code: event=0x3a
    cpus: [neoverse-with-slots, ampereone-cores]
  STALL:
    description: Cycles in which nothing issues.
    code: event=0x3c
    cpus: [neoverse-with-slots, ampereone-cores]
  STALL_SLOT:
    description: Slots in which nothing issues.
    code: event=0x3f
    cpus: [neoverse-with-slots, ampereone-cores]
  STALL_SLOT_FRONTEND:
    description: Slots that the front end left empty.
    code: event=0x3e
    cpus: [neoverse-with-slots, ampereone-cores]
  STALL_SLOT_BACKEND:
    description: Slots for which the back end had no room.
    code: event=0x3d
    cpus: [neoverse-with-slots, ampereone-cores]
  STALL_FRONTEND_FLUSH:
    description: Cycles in which the front end recovers from a flush of the pipeline.
    code: event=0x8162
    cpus: [neoverse-n3, neoverse-v3]
  STALL_BACKEND_MEM:
    description: Cycles in which the back end waits for data from past the core's caches.
    code: event=0x4005
    cpus: [neoverse-with-slots, ampereone-cores]
  ASE_SPEC:
    description: NEON operations executed.
    code: event=0x74
    part_of: INST_SPEC
    cpus: [neoverse, ampereone-cores]
  SVE_INST_SPEC:
    description: SVE operations executed.
    code: event=0x8006
    cpus: [neoverse-with-slots]
