vendor: intel
events:
  INST_RETIRED.ANY_P: {description: Instructions retired., unit: arch, code: event=0xc0}
  CPU_CLK_UNHALTED.THREAD_P: {description: Core cycles while this logical CPU is not halted., unit: arch, code: event=0x3c}
  CPU_CLK_UNHALTED.REF_TSC: {description: Cycles at the base frequency while not halted., unit: fixed, code: "event=0x00,umask=0x03"}
  CORE_POWER.LVL0_TURBO_LICENSE:
    description: Core cycles at license level 0, which allows the highest turbo frequency.
    code: event=0x28,umask=0x07
    cpus: &licensed [skylake-sp, cascadelake-sp, icelake-cores]
  CORE_POWER.LVL1_TURBO_LICENSE:
    description: Core cycles at license level 1, for heavy AVX2 or light AVX-512 code.
    code: event=0x28,umask=0x18
    cpus: *licensed
  CORE_POWER.LVL2_TURBO_LICENSE:
    description: Core cycles at license level 2, for heavy AVX-512 code.
    code: event=0x28,umask=0x20
    cpus: *licensed
