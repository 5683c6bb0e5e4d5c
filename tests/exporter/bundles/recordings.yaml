# What becomes of each file in the test data's recordings/, and of each figure that its tool printed.
# Those with a `folder` are from that one instead.
#
# `counts` gives a bundle's counter the recorded count of that name, where the event's own name is not
# in the recording; a number stands for a count that was not recorded. A figure is `is` times our metric,
# or with `inverse`, that over our metric.
alderlake-performance:
  cpu: alderlake
  checks:
    - bundle: topdown
      figures: &tma
        tma_retiring: {metric: topdown_ratio/retiring}
        tma_bad_speculation: {metric: topdown_ratio/bad_speculation}
        tma_frontend_bound: {metric: topdown_ratio/frontend_bound}
        tma_backend_bound: {metric: topdown_ratio/backend_bound}
broadwell-ep-memory:
  cpu: broadwell-ep
  checks:
    - &memory
      bundle: memory-bandwidth
      counts: {memory_read_bytes: CAS_COUNT_RD, memory_write_bytes: CAS_COUNT_WR}
      figures:
        Memory read bandwidth [MBytes/s]: {metric: memory_bytes_per_second/read, is: 1e-6}
        Memory write bandwidth [MBytes/s]: {metric: memory_bytes_per_second/write, is: 1e-6}
    - &cpi
      bundle: inst-and-clock
      counts: {instructions: instructions, cycles: cycles}
      figures: {CPI: {metric: ipc, is: 1, inverse: true}}
cascadelake-smt-busy:
  cpu: cascadelake-sp
  checks:
    - bundle: topdown
      counts: {topdown_cycles: CPU_CLK_UNHALTED.THREAD, seconds: 1}
      figures:
        Retiring_SMT: {metric: topdown_ratio/retiring}
        Bad_Speculation_SMT: {metric: topdown_ratio/bad_speculation}
        Frontend_Bound_SMT: {metric: topdown_ratio/frontend_bound}
        Backend_Bound_SMT: {metric: topdown_ratio/backend_bound}
        SLOTS_SMT: {metric: topdown_slots_per_second, is: 1}
goldencove-level2:
  cpu: sapphirerapids
  checks:
    - bundle: topdown
      counts: {dropped_slots: 0}
      figures:
        Retiring: {metric: topdown_ratio/retiring}
        Bad Speculation: {metric: topdown_ratio/bad_speculation}
        Frontend Bound: {metric: topdown_ratio/frontend_bound}
        Backend Bound: {metric: topdown_ratio/backend_bound}
        Heavy Operations: {metric: topdown_level2_ratio/heavy_operations}
        Light Operations: {metric: topdown_level2_ratio/light_operations}
        Branch Mispredict: {metric: topdown_level2_ratio/branch_mispredicts}
        Machine Clears: {metric: topdown_level2_ratio/machine_clears}
        Fetch Latency: {metric: topdown_level2_ratio/fetch_latency}
        Fetch Bandwidth: {metric: topdown_level2_ratio/fetch_bandwidth}
        Memory Bound: {metric: topdown_level2_ratio/memory_bound}
        Core Bound: {metric: topdown_level2_ratio/core_bound}
gracemont-slots: {reason: It has no printed figure.}
icelake-core-level1:
  cpu: tigerlake
  checks: [{bundle: topdown, figures: *tma}]
icelake-core-memory-bound:
  cpu: tigerlake
  checks:
    - bundle: topdown
      counts: {dropped_slots: 0}
      figures:
        tma_memory_bound: {metric: topdown_level2_ratio/memory_bound}
        tma_core_bound: {metric: topdown_level2_ratio/core_bound}
neoverse-n2-branch:
  cpu: neoverse-n2
  checks: [{bundle: branch-mispred, figures: {branch_miss_pred_rate: {metric: branch_miss_ratio}}}]
neoverse-n2-cache:
  cpu: neoverse-n2
  checks: [{bundle: cache-hierarchy, figures: {l1d_cache_miss_rate: {metric: l1d_miss_ratio}}}]
  left_out: {l2d_cache_miss_rate: "It divides by L2D_CACHE, which no shipped bundle counts."}
neoverse-n2-tlb:
  cpu: neoverse-n2
  checks: [{bundle: tlb, figures: {l2_tlb_miss_rate: {metric: l2_tlb_miss_ratio/all}}}]
neoverse-n2-topdown:
  cpu: neoverse-n2
  checks:
    - bundle: topdown
      counts: {recoveries: 0}
      figures: &shares
        retiring: {metric: topdown_ratio/retiring}
        bad_speculation: {metric: topdown_ratio/bad_speculation}
        frontend_bound: {metric: topdown_ratio/frontend_bound}
        backend_bound: {metric: topdown_ratio/backend_bound}
skylake-division-chain:
  folder: verdicts
  cpu: skylake-sp
  checks:
    - bundle: topdown
      counts: {topdown_cycles: cycles, host.smt: 0}
      figures: &toplev
        Retiring: {metric: topdown_ratio/retiring}
        Bad_Speculation: {metric: topdown_ratio/bad_speculation}
        Frontend_Bound: {metric: topdown_ratio/frontend_bound}
        Backend_Bound: {metric: topdown_ratio/backend_bound}
skylake-smt-hash-map:
  folder: verdicts
  cpu: skylake-client
  checks:
    - bundle: topdown
      counts: {topdown_cycles: CPU_CLK_UNHALTED.THREAD, topdown_instructions: INST_RETIRED.ANY}
      figures:
        tma_heavy_operations: {metric: topdown_level2_ratio/heavy_operations}
        tma_light_operations: {metric: topdown_level2_ratio/light_operations}
        tma_branch_mispredicts: {metric: topdown_level2_ratio/branch_mispredicts}
        tma_machine_clears: {metric: topdown_level2_ratio/machine_clears}
        tma_fetch_latency: {metric: topdown_level2_ratio/fetch_latency}
        tma_fetch_bandwidth: {metric: topdown_level2_ratio/fetch_bandwidth}
        tma_memory_bound: {metric: topdown_level2_ratio/memory_bound}
        tma_core_bound: {metric: topdown_level2_ratio/core_bound}
skylake-sp-license: {reason: It has no cycles and no printed figure.}
skylake-sp-memory-energy:
  cpu: skylake-sp
  checks:
    - *memory
    - *cpi
    - bundle: energy
      counts: {package_joules: PWR_PKG_ENERGY, dram_joules: PWR_DRAM_ENERGY}
      figures:
        Power [W]: {metric: power_watts/package, is: 1}
        Power DRAM [W]: {metric: power_watts/dram, is: 1}
skylake-topdown:
  cpu: skylake-client
  checks:
    - bundle: topdown
      counts: {topdown_cycles: cycles, host.smt: 0}
      figures: *toplev
sysfs-skylake-sp: {reason: It lists PMUs and has no counts.}
sysfs-zen: {reason: It lists PMUs and has no counts.}
tigerlake-fill-buffer-hits: {reason: It has no printed figure.}
zen2-frequency:
  cpu: zen2
  checks:
    - *cpi
    # The recording has no ticks, but says that the base frequency is 2 GHz.
    - bundle: frequency
      counts: {actual_cycles: ACTUAL_CPU_CLOCK, nominal_cycles: MAX_CPU_CLOCK, elapsed_ticks: 2e9, elapsed_seconds: 1}
      figures: {"Clock [MHz]": {metric: frequency_hertz, is: 1e-6}}
zen4-frontend:
  cpu: zen4
  checks: [{bundle: topdown, figures: *shares}]
zen4-streaming-memory-bound:
  folder: verdicts
  cpu: zen4
  checks:
    - bundle: topdown
      counts: {topdown_starved_cycles: "de_no_dispatch_per_slot.no_ops_from_frontend,cmask=6"}
      figures:
        retiring_microcode: {metric: topdown_level2_ratio/heavy_operations}
        retiring_fastpath: {metric: topdown_level2_ratio/light_operations}
        bad_speculation_mispredicts: {metric: topdown_level2_ratio/branch_mispredicts}
        bad_speculation_pipeline_restarts: {metric: topdown_level2_ratio/machine_clears}
        frontend_bound_latency: {metric: topdown_level2_ratio/fetch_latency}
        frontend_bound_bandwidth: {metric: topdown_level2_ratio/fetch_bandwidth}
        backend_bound_memory: {metric: topdown_level2_ratio/memory_bound}
        backend_bound_cpu: {metric: topdown_level2_ratio/core_bound}
