# Which of the vendors' metrics, in the test data, each shipped metric must equal. One that differs has
# `differs_from`, and the words of its `help` that say so. `null` means that the vendor has no such metric.
x-intel-level1: &level1
  topdown_ratio/retiring: Retiring
  topdown_ratio/bad_speculation: Bad_Speculation
  topdown_ratio/frontend_bound: Frontend_Bound
  topdown_ratio/backend_bound: Backend_Bound
  topdown_level2_ratio/fetch_latency: Fetch_Latency
  topdown_level2_ratio/fetch_bandwidth: Fetch_Bandwidth
  topdown_slots_per_second: Info_Thread_SLOTS
x-intel-backend: &backend
  <<: *level1
  topdown_level2_ratio/memory_bound: Memory_Bound
  topdown_level2_ratio/core_bound: Core_Bound
x-intel-level2: &level2
  <<: *backend
  topdown_level2_ratio/heavy_operations: Heavy_Operations
  topdown_level2_ratio/light_operations: Light_Operations
  topdown_level2_ratio/branch_mispredicts: Branch_Mispredicts
  topdown_level2_ratio/machine_clears: Machine_Clears
x-intel-memory: &memory
  memory_stall_ratio/L1: L1_Bound
  memory_stall_ratio/L2: L2_Bound
  memory_stall_ratio/L3: L3_Bound
  memory_stall_ratio/DRAM: DRAM_Bound
  memory_stall_ratio/stores: Store_Bound
  memory_stall_ratio/loads: L1_Bound + L2_Bound + L3_Bound + DRAM_Bound
  memory_stall_ratio/past_L2: L3_Bound + DRAM_Bound
  memory_stall_ratio/fill_buffers: FB_Full
x-intel-later-memory: &later_memory
  <<: *memory
  memory_stall_ratio/DRAM: L3_Miss_Bound
  memory_stall_ratio/loads: L1_Bound + L2_Bound + L3_Bound + L3_Miss_Bound
  memory_stall_ratio/past_L2: L3_Bound + L3_Miss_Bound
x-intel-latency: &latency
  frontend_latency_ratio/instruction_cache: ICache_Misses
  frontend_latency_ratio/decoder_switch: DSB_Switches
  frontend_latency_ratio/resteer: Branch_Resteers
  frontend_latency_ratio/microcode_switch: MS_Switches
x-intel-ports: &ports
  port_utilization_ratio/0: Port_0
  port_utilization_ratio/1: Port_1
  port_utilization_ratio/5: Port_5
  port_utilization_ratio/6: Port_6
  port_utilization_ratio/load: Load_Op_Utilization
  port_utilization_ratio/store: Store_Op_Utilization
x-delivery: &delivery
  frontend_delivery_ratio/all: null
  frontend_delivery_ratio/some: null
  frontend_delivery_ratio/none: {differs_from: Fetch_Latency, help: which is a share of slots}
  undelivered_slots_per_short_cycle: null
x-no-sources: &no_sources
  operations_per_packet: null
  frontend_source_ratio/cache: null
  frontend_source_ratio/decoder: null
  frontend_source_ratio/microcode: null
  frontend_source_ratio/loop: null
x-intel-sources: &sources
  <<: *no_sources
  frontend_source_ratio/cache: percent_uops_delivered_from_decoded_icache
  frontend_source_ratio/decoder: percent_uops_delivered_from_legacy_decode_pipeline
  frontend_source_ratio/microcode: percent_uops_delivered_from_microcode_sequencer
x-intel: &intel
  topdown: *level2
  backend-memory: *memory
  backend-ports: *ports
  frontend-latency: *latency
  frontend-delivery: *delivery
  frontend-sources: *sources
  inst-and-clock: {ipc: Info_Thread_IPC}
  cache-hierarchy:
    cache_misses_per_instruction/L1: Info_Memory_L1MPKI / 1000
    cache_misses_per_instruction/L2: Info_Memory_L2MPKI / 1000
    cache_misses_per_instruction/L3: Info_Memory_L3MPKI / 1000
  memory-access:
    memory_accesses_per_instruction/load: 1 / Info_Inst_Mix_IpLoad
    memory_accesses_per_instruction/store: 1 / Info_Inst_Mix_IpStore
  branch-mispred: {branch_miss_ratio: Info_Inst_Mix_IpBranch / Info_Bad_Spec_IpMispredict}

comparisons:
  - &skylake
    cpu: skylake-sp
    tables: metrics/intel-perfmon
    bundles:
      <<: *intel
      frontend-delivery:
        <<: *delivery
        frontend_delivery_ratio/none: {differs_from: Fetch_Latency, only_with_smt: true, help: which is a share of slots}
      backend-memory:
        <<: *memory
        memory_stall_ratio/fill_buffers: {differs_from: FB_Full, help: fill_buffers is multiplied by the latency}
      frontend-sources:
        <<: *no_sources
        frontend_source_ratio/cache: &issued {differs_from: percent_uops_delivered_from_decoded_icache, help: the number of issued}
        frontend_source_ratio/decoder: {<<: *issued, differs_from: percent_uops_delivered_from_legacy_decode_pipeline}
        frontend_source_ratio/microcode: {<<: *issued, differs_from: percent_uops_delivered_from_microcode_sequencer}
      core-power:
        turbo_license_residency_ratio/0: Info_System_Power_License0_Utilization
        turbo_license_residency_ratio/1: Info_System_Power_License1_Utilization
        turbo_license_residency_ratio/2: Info_System_Power_License2_Utilization
  - {<<: *skylake, tables: metrics/linux-pmu-events}
  - cpu: icelake-sp
    tables: metrics/intel-perfmon
    bundles:
      <<: *intel
      topdown: *backend
      backend-memory: *later_memory
  - &sapphire
    cpu: sapphirerapids
    tables: metrics/intel-perfmon
    bundles: &goldencove
      <<: *intel
      backend-memory: *later_memory
      backend-ports: {<<: *ports, port_utilization_ratio/5: null, port_utilization_ratio/5_11: null}
      frontend-latency:
        <<: *latency
        frontend_latency_ratio/microcode_switch: {differs_from: MS_Switches, help: from retired operations}
  - {<<: *sapphire, cpu: graniterapids}
  - {<<: *sapphire, tables: metrics/linux-pmu-events, bundles: {<<: *goldencove, backend-memory: *memory}}
  - cpu: zen4
    tables: metrics/linux-pmu-events
    bundles:
      topdown: &zen
        <<: &shares
          topdown_ratio/retiring: retiring
          topdown_ratio/bad_speculation: bad_speculation
          topdown_ratio/frontend_bound: frontend_bound
          topdown_ratio/backend_bound: backend_bound
          topdown_slots_per_second: null
        topdown_level2_ratio/fetch_latency: frontend_bound_latency
        topdown_level2_ratio/fetch_bandwidth: frontend_bound_bandwidth
        topdown_level2_ratio/memory_bound: backend_bound_memory
        topdown_level2_ratio/core_bound: backend_bound_cpu
        topdown_level2_ratio/heavy_operations: retiring_microcode
        topdown_level2_ratio/light_operations: retiring_fastpath
        topdown_level2_ratio/branch_mispredicts: bad_speculation_mispredicts
        topdown_level2_ratio/machine_clears: bad_speculation_pipeline_restarts
        topdown_slots_per_second: total_dispatch_slots
      backend-memory: {memory_stall_ratio/loads: {differs_from: backend_bound_memory, help: a share of slots}}
      frontend-delivery: {<<: *delivery, frontend_delivery_ratio/none: frontend_bound_latency}
      frontend-sources: *no_sources
      branch-mispred: {branch_miss_ratio: branch_misprediction_ratio}
  - cpu: zen5
    tables: metrics/linux-pmu-events
    bundles:
      topdown:
        <<: *zen
        topdown_level2_ratio/fetch_latency: frontend_bound_by_latency
        topdown_level2_ratio/fetch_bandwidth: frontend_bound_by_bandwidth
        topdown_level2_ratio/memory_bound: backend_bound_by_memory
        topdown_level2_ratio/core_bound: backend_bound_by_cpu
        topdown_level2_ratio/heavy_operations: retiring_from_microcode
        topdown_level2_ratio/light_operations: retiring_from_fastpath
        topdown_level2_ratio/branch_mispredicts: bad_speculation_from_mispredicts
        topdown_level2_ratio/machine_clears: bad_speculation_from_pipeline_restarts
      backend-memory: {memory_stall_ratio/loads: {differs_from: backend_bound_by_memory, help: a share of slots}}
      frontend-delivery: {<<: *delivery, frontend_delivery_ratio/none: frontend_bound_by_latency}
      frontend-sources: *no_sources
      branch-mispred: {branch_miss_ratio: branch_misprediction_rate}
  - cpu: neoverse-n1
    tables: metrics/linux-pmu-events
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
  - &n2
    cpu: neoverse-n2
    tables: metrics/linux-pmu-events
    bundles: {<<: *neoverse, topdown: *shares, backend-memory: &arm_memory {memory_stall_ratio/past_L2: null}}
  - {<<: *n2, cpu: cobalt-100}
  - {<<: *n2, cpu: neoverse-v2}
  - &ampere
    cpu: ampereone
    tables: events/more-tables/linux-pmu-events
    bundles:
      topdown: {<<: *shares, topdown_ratio/retiring: retired_fraction, topdown_ratio/bad_speculation: slots_lost_misspeculation_fraction}
      backend-memory: *arm_memory
      cache-hierarchy: {l1d_miss_ratio: l1d_cache_miss_ratio}
      instruction-cache: {l1i_miss_ratio: l1i_cache_miss_ratio}
  - {<<: *ampere, cpu: ampereonex}
