# Which of the vendors' metrics, in the test data, each shipped metric must equal. `file` is one of
# Intel's, or a folder of Linux's. `slots` is what Linux reads from an Arm CPU as #slots.
x-intel-level1: &level1
  topdown_ratio/retiring: Retiring
  topdown_ratio/bad_speculation: Bad_Speculation
  topdown_ratio/frontend_bound: Frontend_Bound
  topdown_ratio/backend_bound: Backend_Bound
  topdown_level2_ratio/fetch_latency: Fetch_Latency
  topdown_level2_ratio/fetch_bandwidth: Fetch_Bandwidth
x-intel-memory: &memory
  memory_stall_ratio/L1: L1_Bound
  memory_stall_ratio/L2: L2_Bound
  memory_stall_ratio/L3: L3_Bound
  memory_stall_ratio/DRAM: DRAM_Bound
  memory_stall_ratio/stores: Store_Bound
x-intel-latency: &latency
  frontend_latency_ratio/instruction_cache: ICache_Misses
  frontend_latency_ratio/decoder_switch: DSB_Switches
  frontend_latency_ratio/resteer: Branch_Resteers
x-intel-ports: &ports
  port_utilization_ratio/0: Port_0
  port_utilization_ratio/1: Port_1
  port_utilization_ratio/6: Port_6
x-intel: &intel
  inst-and-clock: {ipc: Info_Thread_IPC}
  cache-hierarchy:
    cache_misses_per_instruction/L1: Info_Memory_L1MPKI / 1000
    cache_misses_per_instruction/L2: Info_Memory_L2MPKI / 1000
    cache_misses_per_instruction/L3: Info_Memory_L3MPKI / 1000
  memory-access:
    memory_accesses_per_instruction/load: 1 / Info_Inst_Mix_IpLoad
    memory_accesses_per_instruction/store: 1 / Info_Inst_Mix_IpStore
  branch-mispred: {branch_miss_ratio: Info_Inst_Mix_IpBranch / Info_Bad_Spec_IpMispredict}

skylake-sp:
  file: metrics/intel-perfmon/SKX/metrics/skylakex_metrics.json
  bundles:
    <<: *intel
    topdown: *level1
    backend-memory: *memory
    frontend-latency: &early_latency {<<: *latency, frontend_latency_ratio/microcode_switch: MS_Switches}
    backend-ports: {<<: *ports, port_utilization_ratio/5: Port_5}
    core-power:
      turbo_license_residency_ratio/0: Info_System_Power_License0_Utilization
      turbo_license_residency_ratio/1: Info_System_Power_License1_Utilization
      turbo_license_residency_ratio/2: Info_System_Power_License2_Utilization
icelake-sp:
  file: metrics/intel-perfmon/ICX/metrics/icelakex_metrics.json
  bundles:
    <<: *intel
    topdown: &level2
      <<: *level1
      topdown_level2_ratio/memory_bound: Memory_Bound
      topdown_level2_ratio/core_bound: Core_Bound
    backend-memory: &later_memory {<<: *memory, memory_stall_ratio/DRAM: L3_Miss_Bound, memory_stall_ratio/fill_buffers: FB_Full}
    frontend-latency: *early_latency
    backend-ports:
      <<: &later_ports {<<: *ports, port_utilization_ratio/load: Load_Op_Utilization, port_utilization_ratio/store: Store_Op_Utilization}
      port_utilization_ratio/5: Port_5
sapphirerapids:
  file: metrics/intel-perfmon/SPR/metrics/sapphirerapids_metrics.json
  bundles: &goldencove
    <<: *intel
    topdown:
      <<: *level2
      topdown_level2_ratio/heavy_operations: Heavy_Operations
      topdown_level2_ratio/light_operations: Light_Operations
      topdown_level2_ratio/branch_mispredicts: Branch_Mispredicts
      topdown_level2_ratio/machine_clears: Machine_Clears
    backend-memory: *later_memory
    frontend-latency: *latency
    backend-ports: *later_ports
graniterapids: {file: metrics/intel-perfmon/GNR/metrics/graniterapids_metrics.json, bundles: *goldencove}
zen4:
  file: metrics/linux-pmu-events/x86/amdzen4
  bundles:
    topdown:
      <<: &shares
        topdown_ratio/retiring: retiring
        topdown_ratio/bad_speculation: bad_speculation
        topdown_ratio/frontend_bound: frontend_bound
        topdown_ratio/backend_bound: backend_bound
      topdown_level2_ratio/fetch_latency: frontend_bound_latency
    branch-mispred: {branch_miss_ratio: branch_misprediction_ratio}
zen5:
  file: metrics/linux-pmu-events/x86/amdzen5
  bundles:
    topdown: {<<: *shares, topdown_level2_ratio/fetch_latency: frontend_bound_by_latency}
    branch-mispred: {branch_miss_ratio: branch_misprediction_rate}
neoverse-n1:
  file: metrics/linux-pmu-events/arm64/arm/neoverse-n1
  bundles: &neoverse
    inst-and-clock: {ipc: ipc}
    branch-mispred: {branch_miss_ratio: branch_misprediction_ratio}
    cache-hierarchy:
      l1d_miss_ratio: l1d_cache_miss_ratio
      cache_misses_per_instruction/L1: l1d_cache_mpki / 1000
      cache_misses_per_instruction/L2: l2_cache_mpki / 1000
      cache_misses_per_instruction/L3: ll_cache_read_mpki / 1000
    instruction-cache: {l1i_miss_ratio: l1i_cache_miss_ratio, l1i_misses_per_instruction: l1i_cache_mpki / 1000}
    stalls: {stall_ratio/frontend: frontend_stalled_cycles, stall_ratio/backend: backend_stalled_cycles}
    tlb:
      l2_tlb_miss_ratio/all: l2_tlb_miss_ratio
      page_walks_per_instruction/data: dtlb_mpki / 1000
      page_walks_per_instruction/code: itlb_mpki / 1000
neoverse-n2: {file: metrics/linux-pmu-events/arm64/arm/neoverse-n2-v2, slots: 5, has_erratum: true, bundles: &n2 {<<: *neoverse, topdown: *shares}}
cobalt-100: {file: metrics/linux-pmu-events/arm64/arm/neoverse-n2-v2, slots: 5, has_erratum: true, bundles: *n2}
neoverse-v2: {file: metrics/linux-pmu-events/arm64/arm/neoverse-n2-v2, slots: 8, bundles: *n2}
ampereone:
  file: events/more-tables/linux-pmu-events/arm64/ampere/ampereone
  slots: 4
  bundles: &ampere
    topdown: {<<: *shares, topdown_ratio/retiring: retired_fraction, topdown_ratio/bad_speculation: slots_lost_misspeculation_fraction}
    cache-hierarchy: {l1d_miss_ratio: l1d_cache_miss_ratio}
    instruction-cache: {l1i_miss_ratio: l1i_cache_miss_ratio}
ampereonex: {file: events/more-tables/linux-pmu-events/arm64/ampere/ampereonex, slots: 4, bundles: *ampere}
