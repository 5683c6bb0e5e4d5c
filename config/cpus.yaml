# The CPUs that bundles and events can name. `ids` is a regular expression over an ID as `doctor`
# prints it, and the first model that matches wins. `counters` are the general counters of one
# logical CPU with SMT on, and `smt` says that the CPU has that. `equal_counters` says that every event
# may use every counter. `slots` are an Arm core's issue slots in a cycle, for imported formulas.
# `pfm` is libpfm4's name, which `pfm:` events need under --cpu.

vendors:
  intel:
    id_prefix: GenuineIntel
    source: cpu
    format:
      event: config:0-7
      umask: config:8-15,40-47
      edge: config:18
      pc: config:19
      any: config:21
      inv: config:23
      cmask: config:24-31
      in_tx: config:32
      in_tx_cp: config:33
      eq: config:36
      offcore_rsp: config1:0-63
      ldlat: config1:0-15
      frontend: config1:0-23
    fixed_counters: [[instructions, 0xc0, 0x100], [cycles, 0x3c], [ref-cycles, 0x300], [0x400]]
  amd:
    id_prefix: AuthenticAMD
    source: cpu
    format:
      event: config:0-7,32-35
      umask: config:8-15
      edge: config:18
      inv: config:23
      cmask: config:24-31
  arm:
    id_prefix: "0x"
    source: armv8_pmuv3_0
    format: {event: "config:0-15", long: "config1:0", rdpmc: "config1:1"}
    fixed_counters: [[cycles, 0x11]]

cpus:
  sandybridge-ep: {description: Xeon E5, ids: GenuineIntel-6-2D, counters: 4, smt: true, pfm: snb_ep}
  ivybridge-ep: {description: Xeon E5 and E7 v2, ids: GenuineIntel-6-3E, counters: 4, smt: true, pfm: ivb_ep}
  haswell-ep: {description: Xeon E5 and E7 v3, ids: GenuineIntel-6-3F, counters: 4, smt: true, pfm: hsw_ep}
  broadwell-ep: {description: Xeon E5 and E7 v4, ids: GenuineIntel-6-4F, counters: 4, smt: true, pfm: bdw_ep}
  broadwell-de: {description: Xeon D-1500 and D-1600, ids: GenuineIntel-6-56, counters: 4, smt: true, pfm: bdw_ep}
  skylake-sp:
    pfm: skx
    description: Xeon Scalable, 1st generation
    ids: GenuineIntel-6-55-[0-4]
    example: GenuineIntel-6-55-4
    counters: 4
    smt: true
  cascadelake-sp:
    pfm: clx
    description: Xeon Scalable, 2nd generation, and Cooper Lake
    ids: GenuineIntel-6-55-[5-9A-F]
    example: GenuineIntel-6-55-7
    counters: 4
    smt: true
  icelake-sp:
    pfm: icx
    description: Xeon Scalable, 3rd generation, and Xeon D
    ids: GenuineIntel-6-6[AC]
    example: GenuineIntel-6-6A
    counters: 8
    smt: true
  sapphirerapids: {description: "Xeon Scalable, 4th generation", ids: GenuineIntel-6-8F, counters: 8, smt: true, pfm: spr}
  emeraldrapids: {description: "Xeon Scalable, 5th generation", ids: GenuineIntel-6-CF, counters: 8, smt: true}
  graniterapids:
    description: Xeon 6 with performance cores
    ids: GenuineIntel-6-A[DE]
    example: GenuineIntel-6-AD
    counters: 8
    smt: true
  sierraforest: {description: Xeon 6 with efficiency cores, ids: GenuineIntel-6-AF, counters: 8, equal_counters: true}
  clearwaterforest: {description: Xeon 6+ with efficiency cores, ids: GenuineIntel-6-DD, counters: 8, equal_counters: true}
  denverton: {description: Atom C3000, ids: GenuineIntel-6-5F, counters: 4, equal_counters: true, pfm: glm}
  snowridge: {description: Atom P5000 and C5000, ids: GenuineIntel-6-86, counters: 4, equal_counters: true}
  grandridge: {description: Atom P6900, ids: GenuineIntel-6-B6, counters: 8, equal_counters: true}
  skylake-client:
    pfm: skl
    description: Core, 6th to 10th generation (Skylake to Comet Lake)
    ids: GenuineIntel-6-(4E|5E|8E|9E|A5|A6)
    example: GenuineIntel-6-5E
    counters: 4
    smt: true
  icelake:
    pfm: icl
    description: Core, 10th generation (Ice Lake)
    ids: GenuineIntel-6-7[DE]
    example: GenuineIntel-6-7E
    counters: 8
    smt: true
  tigerlake:
    pfm: icl
    description: Core, 11th generation, mobile
    ids: GenuineIntel-6-8[CD]
    example: GenuineIntel-6-8C
    counters: 8
    smt: true
  rocketlake: {description: "Core, 11th generation, desktop", ids: GenuineIntel-6-A7, counters: 8, smt: true, pfm: icl}
  alderlake:
    description: Core, 12th generation
    ids: GenuineIntel-6-9[7A]
    example: GenuineIntel-6-97
    counters: {performance: 8, efficiency: 6}
    smt: true
  raptorlake:
    description: Core, 13th and 14th generation
    ids: GenuineIntel-6-B[7AF]
    example: GenuineIntel-6-B7
    counters: {performance: 8, efficiency: 6}
    smt: true
  alderlake-n: {description: "Core and Atom with efficiency cores alone, such as the N100", ids: GenuineIntel-6-BE, counters: 6}
  meteorlake:
    description: Core Ultra, 1st series
    ids: GenuineIntel-6-(AA|AC|B5)
    example: GenuineIntel-6-AA
    counters: {performance: 8, efficiency: 8}
    smt: true
  zen1:
    pfm: amd64_fam17h_zen1
    description: EPYC 7001 and 3000, and Ryzen with Zen and Zen+ cores
    ids: AuthenticAMD-23-[125]?[0-9A-F]
    example: AuthenticAMD-23-1
    counters: 6
    smt: true
  zen2:
    pfm: amd64_fam17h_zen2
    description: EPYC 7002 and Ryzen with Zen 2 cores
    ids: AuthenticAMD-23-[3-9A-F][0-9A-F]
    example: AuthenticAMD-23-31
    counters: 6
    smt: true
  zen3:
    pfm: amd64_fam19h_zen3
    description: EPYC 7003 and Ryzen with Zen 3 cores
    ids: AuthenticAMD-25-[2-5]?[0-9A-F]
    example: AuthenticAMD-25-1
    counters: 6
    smt: true
  zen4:
    pfm: amd64_fam19h_zen4
    description: EPYC 9004 and 8004, and Ryzen with Zen 4 cores
    ids: AuthenticAMD-25-[0-9A-F]+
    example: AuthenticAMD-25-11
    counters: 6
    smt: true
  zen5:
    description: EPYC 9005 and Ryzen with Zen 5 cores
    ids: AuthenticAMD-26-([12467]?[0-9A-F]|D[0-7])
    example: AuthenticAMD-26-2
    counters: 6
    smt: true
  neoverse-n1: {description: "Graviton2, Ampere Altra", ids: 0x41-0xd0c, counters: 6, pfm: arm_n1}
  neoverse-n2: {description: "Yitian 710, OCTEON 10", ids: 0x41-0xd49, counters: 6, slots: 5, pfm: arm_n2}
  neoverse-n3: {description: Neoverse N3, ids: 0x41-0xd8e, counters: 6, slots: 5}
  neoverse-v1: {description: Graviton3, ids: 0x41-0xd40, counters: 6, slots: 8, pfm: arm_v1}
  neoverse-v2: {description: "Graviton4, Grace, Axion", ids: 0x41-0xd4f, counters: 6, slots: 8, pfm: arm_v2}
  neoverse-v3: {description: Neoverse V3, ids: 0x41-0xd84, counters: 6, slots: 10}
  cobalt-100: {description: "Azure Cobalt 100, which is a Neoverse N2 r0p0", ids: 0x6d-0xd49, counters: 6, slots: 5, pfm: arm_n2}
  ampereone: {description: AmpereOne, ids: 0xc0-0xac3, counters: 6, slots: 4}
  ampereonex: {description: AmpereOne with part number 0xac4, ids: 0xc0-0xac4, counters: 6, slots: 4}
  cortex:
    description: Cortex-A34 to A720, Cortex-X1 to X4, and Neoverse E1 and V3AE
    ids: 0x41-0xd(0[2-9abde]|4[134678a-e]|8[0-3])
    example: 0x41-0xd41
    counters: 6
  kunpeng-920: {description: Kunpeng 920, ids: 0x48-0xd01, counters: 12}

# Names for the CPUs that share a core design, and so most of their events.
groups:
  sandybridge-cores: [sandybridge-ep, ivybridge-ep]
  broadwell-cores: [broadwell-ep, broadwell-de]
  haswell-cores: [haswell-ep, broadwell-cores]
  skylake-cores: [skylake-sp, cascadelake-sp, skylake-client]
  icelake-cores: [icelake-sp, icelake, tigerlake, rocketlake]
  goldencove-cores:
    [sapphirerapids, emeraldrapids, graniterapids, alderlake/performance, raptorlake/performance, meteorlake/performance]
  big-cores: [haswell-cores, skylake-cores, icelake-cores, goldencove-cores]
  gracemont-cores: [alderlake/efficiency, raptorlake/efficiency, alderlake-n]
  crestmont-cores: [sierraforest, grandridge, meteorlake/efficiency]
  atom-cores: [gracemont-cores, crestmont-cores, clearwaterforest]
  early-atom-cores: [denverton, snowridge]
  zen: [zen1, zen2, zen3, zen4, zen5]
  neoverse-with-slots: [neoverse-n2, neoverse-n3, neoverse-v1, neoverse-v2, neoverse-v3, cobalt-100]
  neoverse: [neoverse-n1, neoverse-with-slots]
  ampereone-cores: [ampereone, ampereonex]
  # Bundles use only the architecture's common events here, and each core says which of them it has.
  other-arm-cores: [cortex, kunpeng-920]
