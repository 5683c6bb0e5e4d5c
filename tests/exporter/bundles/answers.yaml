# Counts, and the metrics that follow from them, worked out apart from the code. Each span has
# 2 seconds, 100 packets and 20 calls. Counts are before any scale. A case lists all its metrics.
- bundle: inst-and-clock
  cpu: skylake-sp
  counts: {instructions: 9000, cycles: 4000, ref_cycles: 3200}
  metrics: {packets_per_call: 5, cycles_per_packet: 40, instructions_per_packet: 90, ipc: 2.25, turbo_ratio: 1.25}
- bundle: core-power
  cpu: skylake-sp
  counts: {license_base_cycles: 800, license0_cycles: 700, license1_cycles: 200, license2_cycles: 100}
  metrics: {turbo_license_residency_ratio: [0.7, 0.2, 0.1]}
- bundle: power-throttling
  cpu: cascadelake-sp
  counts: {throttle_base_cycles: 4000, throttled_cycles: 100}
  metrics: {throttled_ratio: 0.025}
- bundle: scheduler
  cpu: zen4
  counts: {context_switches: 50, migrations: 6}
  metrics: {context_switches_per_second: 25, migrations_per_second: 3}
- bundle: cpu-time
  cpu: zen4
  counts: {used_seconds: 3000000000}
  metrics: {used_cpus: 1.5}
- bundle: interruptions
  cpu: zen4
  counts: {interrupted_seconds: 100000000, interruption_seconds: 100000000}
  metrics: {interrupted_ratio: 0.05}
- bundle: syscalls
  cpu: zen4
  counts: {syscalls: 900}
  metrics: {syscalls_per_second: 450}
- bundle: last-level-cache
  cpu: zen2
  counts: {cache_base_instructions: 10000, l3_misses: 40}
  metrics: {last_level_misses_per_instruction: 0.004}
- bundle: page-faults
  cpu: zen4
  counts: {minor_faults: 70, major_faults: 4}
  metrics: {minor_faults_per_second: 35, major_faults_per_second: 2}
- bundle: packet-cost
  cpu: zen4
  counts: {cpu_seconds: 2000000000, non_idle_seconds: 1500000000, tsc_ticks: 6000}
  metrics: {cpu_seconds_per_packet: 0.015, tsc_ticks_per_packet: 45}
- bundle: cache-hierarchy
  cpu: icelake-sp
  counts: {cache_base_instructions: 10000, l1d_accesses: 4000, l1d_misses: 600, fill_buffer_hits: 900, l2_misses: 250, l3_misses: 40}
  metrics:
    <<: &misses {cache_misses_per_packet: [6, 2.5, 0.4], cache_misses_per_instruction: [0.06, 0.025, 0.004], l1d_miss_ratio: 0.15}
    cache_hits_per_packet: [25, 9, 3.5, 2.1]
- bundle: cache-hierarchy
  cpu: zen4
  counts: {cache_base_instructions: 10000, l1d_accesses: 4000, l1d_misses: 600, l2_misses: 250, l3_misses: 40}
  metrics: {<<: *misses, cache_hits_per_packet: [34, 3.5, 2.1]}
- bundle: instruction-cache
  cpu: neoverse-n1
  counts: {fetch_base_instructions: 10000, l1i_accesses: 2500, l1i_misses: 50}
  metrics: {l1i_misses_per_packet: 0.5, l1i_misses_per_instruction: 0.005, l1i_miss_ratio: 0.02}
- bundle: instruction-cache
  cpu: zen3
  counts: {fetch_base_instructions: 10000, l1i_misses: 80, l2_code_misses: 20}
  metrics: {l1i_misses_per_packet: 0.8, l1i_misses_per_instruction: 0.008, l2_code_miss_ratio: 0.25}
- bundle: tlb
  cpu: sapphirerapids
  counts: {tlb_base_instructions: 10000, data_page_walks: 30, store_page_walks: 12, code_page_walks: 5}
  metrics: {page_walks_per_packet: [0.42, 0.05], page_walks_per_instruction: [0.0042, 0.0005]}
- bundle: tlb
  cpu: neoverse-v2
  counts: {tlb_base_instructions: 10000, data_page_walks: 30, code_page_walks: 5, l1_dtlb_misses: 200, l1_itlb_misses: 20,
           l2_tlb_lookups: 250, l2_tlb_misses: 50}
  metrics: {page_walks_per_packet: [0.3, 0.05], page_walks_per_instruction: [0.003, 0.0005], l2_tlb_miss_ratio: [0.2, 0.15, 0.25]}
- bundle: branch-mispred
  cpu: sierraforest
  counts: {branches: 2000, branch_misses: 30, taken_branches: 900}
  metrics: {branches_per_call: 100, branches_per_packet: 20, taken_branches_per_packet: 9, branch_misses_per_packet: 0.3, branch_miss_ratio: 0.015}
- bundle: load-blocks
  cpu: graniterapids
  counts: {block_base_instructions: 10000, store_forward_blocks: 60, split_register_blocks: 4, address_alias_blocks: 150}
  metrics: {load_blocks_per_call: [3, 0.2, 7.5], load_blocks_per_instruction: [0.006, 0.0004, 0.015]}
- bundle: stalls
  cpu: skylake-sp
  counts: {stall_base_cycles: 5000, frontend_stall_cycles: 400, backend_stall_cycles: 1500, execution_stall_cycles: 2100}
  metrics: {stall_ratio: [0.08, 0.3, 0.42], stall_cycles_per_packet: [4, 15, 21]}
- bundle: memory-access
  cpu: neoverse-n1
  counts: {access_base_instructions: 10000, loads: 2600, stores: 1100, bus_accesses: 90, memory_errors: 3}
  metrics: {memory_accesses_per_packet: [26, 11, 0.9], memory_accesses_per_instruction: [0.26, 0.11, 0.009], memory_errors_per_second: 1.5}
# 4,000 slots: 1,600 retire, 1,900 - 1,600 + 4 * 25 = 400 are wasted, 800 unfed, and 1,200 are left.
- bundle: topdown
  cpu: haswell-ep
  no_smt: true
  counts: &haswell {topdown_cycles: 1000, retiring_slots: 1600, frontend_bound_slots: 800, issued_operations: 1900, recovery_cycles: 25, topdown_starved_cycles: 150}
  metrics: &haswell_shares {topdown_ratio: [0.4, 0.1, 0.2, 0.3], topdown_level2_ratio: [0.15, 0.05], topdown_slots_per_second: 2000}
# The same slots: alone for 400 of its 1,600 cycles, it has those and half of the other 1,200.
- bundle: topdown
  cpu: haswell-ep
  counts: &haswell_smt {<<: *haswell, topdown_cycles: 1600, topdown_crystal_ticks: 40, topdown_lone_ticks: 10, recovery_cycles: 50}
  metrics: *haswell_shares
# 200 of the 1,600 retiring slots are not the first of an instruction or of a fused pair. Three in four flushes are
# mispredicts, and memory is to blame for 300 of the 500 slow cycles.
- bundle: topdown
  cpu: skylake-sp
  no_smt: true
  counts:
    <<:
      - *haswell
      - &skylake
        {topdown_instructions: 1500, fused_operations: 100, topdown_mispredicts: 3, topdown_machine_clears: 1,
         topdown_stall_cycles: 350, topdown_load_cycles: 250, topdown_store_cycles: 50, topdown_one_port_cycles: 60,
         topdown_two_port_cycles: 100}
  metrics: &skylake_shares
    <<: *haswell_shares
    topdown_level2_ratio: [0.35, 0.05, 0.075, 0.025, 0.15, 0.05, 0.18, 0.12]
- {bundle: topdown, cpu: cascadelake-sp, counts: {<<: [*haswell_smt, *skylake]}, metrics: *skylake_shares}
- bundle: topdown
  cpu: denverton
  counts: {topdown_cycles: 1000, retiring_slots: 1200, frontend_bound_slots: 600, issued_operations: 1400, recovery_slots: 100}
  metrics: {topdown_ratio: [0.4, 0.1, 0.2, 0.3], topdown_slots_per_second: 1500}
# 50 dropped slots move from the front end to speculation, and 5 * 30 from there to the back end.
- bundle: topdown
  cpu: icelake-sp
  counts:
    {topdown_slots: 5001, retiring_slots: 2000, bad_speculation_slots: 600, frontend_bound_slots: 1050, backend_bound_slots: 1350,
     dropped_slots: 50, recoveries: 30, topdown_starved_cycles: 130, topdown_stall_cycles: 350, topdown_load_cycles: 250, topdown_store_cycles: 50,
     topdown_one_port_cycles: 60, topdown_two_port_cycles: 100}
  metrics: {topdown_ratio: [0.4, 0.1, 0.2, 0.3], topdown_level2_ratio: [0.12, 0.08, 0.18, 0.12], topdown_slots_per_second: 2500}
- bundle: topdown
  cpu: sapphirerapids
  counts:
    {topdown_slots: 10001, retiring_slots: 4500, bad_speculation_slots: 700, frontend_bound_slots: 1800, backend_bound_slots: 3000,
     dropped_slots: 100, heavy_operation_slots: 400, mispredict_slots: 650, fetch_latency_slots: 1200, memory_bound_slots: 2100}
  metrics:
    topdown_ratio: [0.45, 0.08, 0.17, 0.3]
    topdown_level2_ratio: [0.41, 0.04, 0.065, 0.015, 0.11, 0.06, 0.21, 0.09]
    topdown_slots_per_second: 5000
- bundle: topdown
  cpu: sierraforest
  counts: {retiring_slots: 350, bad_speculation_slots: 50, frontend_bound_slots: 150, backend_bound_slots: 450}
  metrics: {topdown_ratio: [0.35, 0.05, 0.15, 0.45], topdown_slots_per_second: 500}
- bundle: topdown
  cpu: zen4
  counts: &zen
    {retiring_slots: 500, issued_operations: 570, frontend_bound_slots: 180, backend_bound_slots: 250, topdown_starved_cycles: 20,
     heavy_operation_slots: 30, topdown_mispredicts: 6, topdown_machine_clears: 1, topdown_blocked_cycles: 50,
     topdown_load_blocked_cycles: 40}
  metrics:
    topdown_ratio: [0.5, 0.07, 0.18, 0.25]
    topdown_level2_ratio: [0.47, 0.03, 0.06, 0.01, 0.12, 0.06, 0.2, 0.05]
    topdown_slots_per_second: 500
- bundle: topdown
  cpu: zen5
  counts: *zen
  metrics:
    topdown_ratio: [0.5, 0.07, 0.18, 0.25]
    topdown_level2_ratio: [0.47, 0.03, 0.06, 0.01, 0.16, 0.02, 0.2, 0.05]
    topdown_slots_per_second: 500
# 8,000 slots, 4,000 filled, of which 9 in 10 retire. 10 recoveries claim 320 of the empty ones: on the V2,
# 80 of the front end's and 240 of the back end's, and on the V1 only the front end's.
- bundle: topdown
  cpu: neoverse-v2
  counts: &v {topdown_cycles: 1000, issued_operations: 3000, retired_operations: 2700, frontend_bound_slots: 1200, backend_bound_slots: 2800, recoveries: 10}
  metrics: {topdown_ratio: [0.45, 0.09, 0.14, 0.32], topdown_slots_per_second: 4000}
- bundle: topdown
  cpu: neoverse-v1
  counts: *v
  metrics: {topdown_ratio: [0.45, 0.09, 0.11, 0.35], topdown_slots_per_second: 4000}
# 40 cycles of flushes claim 400 of the front end's 1,500 slots.
- bundle: topdown
  cpu: neoverse-v3
  counts: {topdown_cycles: 1000, issued_operations: 3000, retired_operations: 2700, frontend_bound_slots: 1500, backend_bound_slots: 3500, recovery_cycles: 40}
  metrics: {topdown_ratio: [0.45, 0.09, 0.11, 0.35], topdown_slots_per_second: 5000}
- bundle: topdown
  cpu: neoverse-n3
  counts: {topdown_cycles: 1000, issued_operations: 3000, retired_operations: 2700, frontend_bound_slots: 750, backend_bound_slots: 1750, recovery_cycles: 40}
  metrics: {topdown_ratio: [0.45, 0.09, 0.11, 0.35], topdown_slots_per_second: 2500}
- bundle: topdown
  cpu: ampereone
  counts: {topdown_cycles: 1000, issued_operations: 2000, retired_operations: 1600, backend_bound_slots: 1200}
  metrics: {topdown_ratio: [0.4, 0.1, 0.2, 0.3], topdown_slots_per_second: 2000}
# An early N2: 1,000 of the front end's 1,500 slots are its erratum.
- bundle: topdown
  cpu: neoverse-n2
  counts: {topdown_cycles: 1000, issued_operations: 3000, retired_operations: 2700, frontend_bound_slots: 1500, backend_bound_slots: 2000, recoveries: 10}
  metrics: {topdown_ratio: [0.45, 0.09, 0.09, 0.37], topdown_slots_per_second: 2500}
- bundle: frontend-sources
  cpu: icelake-sp
  counts: {cached_operations: 6000, decoded_operations: 2500, microcode_operations: 400, looped_operations: 1100}
  metrics: {operations_per_packet: 100, frontend_source_ratio: [0.6, 0.25, 0.04, 0.11]}
- bundle: frontend-sources
  cpu: zen4
  counts: {cached_operations: 3000, decoded_operations: 1500, looped_operations: 500}
  metrics: {operations_per_packet: 50, frontend_source_ratio: [0.6, 0.3, 0.1]}
- bundle: frontend-sources
  cpu: zen5
  counts: {cached_operations: 3000, decoded_operations: 1000}
  metrics: {operations_per_packet: 40, frontend_source_ratio: [0.75, 0.25]}
- bundle: frontend-delivery
  cpu: sapphirerapids
  counts: {delivery_base_cycles: 1000, short_delivery_cycles: 250, no_delivery_cycles: 100, undelivered_slots: 900}
  metrics: {frontend_delivery_ratio: [0.75, 0.15, 0.1], undelivered_slots_per_short_cycle: 3.6}
- bundle: frontend-latency
  cpu: icelake-sp
  counts: {latency_base_cycles: 1000, icache_stall_cycles: 70, decoder_switch_cycles: 20, resteer_cycles: 45, decoder_resteers: 4, microcode_switches: 11}
  metrics: {frontend_latency_ratio: [0.07, 0.02, 0.085, 0.033]}
- bundle: frontend-latency
  cpu: skylake-sp
  counts: {latency_base_cycles: 1000, icache_stall_cycles: 70, icache_stalls: 5, decoder_switch_cycles: 20, resteer_cycles: 45, decoder_resteers: 4, microcode_switches: 11}
  metrics: {frontend_latency_ratio: [0.08, 0.02, 0.081, 0.022]}
- bundle: frontend-latency
  cpu: sapphirerapids
  counts:
    {latency_base_cycles: 1000, icache_stall_cycles: 70, decoder_switch_cycles: 20, resteer_cycles: 45, decoder_resteers: 4,
     decoder_resteer_cycles: 15, microcode_switches: 11}
  metrics: {frontend_latency_ratio: [0.07, 0.02, 0.06, 0.033]}
# Level 2 serves 10 * (1 + 60 / 20) = 40 loads beside 160 waits, so 4 in 5 of its 200 cycles go to memory.
- bundle: backend-memory
  cpu: skylake-sp
  counts: &queued
    {memory_base_cycles: 1000, load_stall_cycles: 480, l1d_miss_stall_cycles: 390, l2_miss_stall_cycles: 190, l3_miss_stall_cycles: 100,
     store_stall_cycles: 30, fill_buffer_stall_cycles: 160, l1d_miss_loads: 20, l2_hit_loads: 10, fill_buffer_loads: 60}
  metrics: {memory_stall_ratio: [0.48, 0.09, 0.04, 0.35, 0.09, 0.26, 0.03, 0.16]}
- bundle: backend-memory
  cpu: icelake-sp
  counts: {<<: *queued, fill_buffer_waits: 40}
  metrics: {memory_stall_ratio: [0.48, 0.09, 0.1, 0.29, 0.09, 0.2, 0.03, 0.16]}
- bundle: backend-memory
  cpu: sapphirerapids
  counts:
    {memory_base_cycles: 1000, load_stall_cycles: 480, l1d_miss_stall_cycles: 390, l2_miss_stall_cycles: 320, l3_miss_stall_cycles: 210,
     store_stall_cycles: 30, fill_buffer_stall_cycles: 55}
  metrics: {memory_stall_ratio: [0.48, 0.09, 0.07, 0.32, 0.11, 0.21, 0.03, 0.055]}
- bundle: backend-ports
  cpu: icelake-sp
  counts: &ports
    {port_base_cycles: 1000, port0_operations: 410, port1_operations: 330, port5_operations: 560, port6_operations: 620,
     load_port_operations: 900, store_data_operations: 280, store_address_operations: 320}
  metrics: {port_utilization_ratio: [0.41, 0.33, 0.56, 0.62, 0.45, 0.15]}
- bundle: backend-ports
  cpu: sapphirerapids
  counts: *ports
  metrics: {port_utilization_ratio: [0.41, 0.33, 0.56, 0.28, 0.62, 0.3, 0.15]}
- bundle: backend-ports
  cpu: cascadelake-sp
  counts:
    {port_base_cycles: 1600, port_crystal_ticks: 40, port_lone_ticks: 10, port0_operations: 410, port1_operations: 330,
     port5_operations: 560, port6_operations: 620}
  metrics: {port_utilization_ratio: [0.41, 0.33, 0.56, 0.62]}
# Each count is a line of 64 bytes.
- bundle: memory-bandwidth
  cpu: icelake-sp
  counts: &lines {memory_read_bytes: 1000, memory_write_bytes: 300}
  metrics: {memory_bytes_per_second: [32000, 9600]}
- bundle: memory-bandwidth
  cpu: zen4
  counts: *lines
  metrics: {memory_bytes_per_second: [32000, 9600]}
- bundle: memory-bandwidth
  cpu: graniterapids
  counts: {memory_read_sch0_bytes: 600, memory_read_sch1_bytes: 400, memory_write_sch0_bytes: 100, memory_write_sch1_bytes: 200}
  metrics: {memory_bytes_per_second: [32000, 9600]}
# 2^32 counts are a joule.
- bundle: energy
  cpu: skylake-sp
  counts: {package_joules: 429496729600, dram_joules: 42949672960}
  metrics: {power_watts: [50, 5]}
- bundle: frequency
  cpu: sapphirerapids
  counts: {actual_cycles: 3000000000, nominal_cycles: 2000000000, elapsed_ticks: 5000000000, elapsed_seconds: 2500000000}
  metrics: {frequency_hertz: 3e9, average_frequency_hertz: 1.2e9, frequency_ratio: 1.5, busy_ratio: 0.4}
- bundle: c-states
  cpu: sapphirerapids
  counts: {residency_base_ticks: 1000, core_c1_ticks: 120, core_c6_ticks: 610}
  metrics: {idle_state_residency_ratio: [0.12, 0.61]}
- bundle: c-states
  cpu: skylake-sp
  counts: {residency_base_ticks: 1000, core_c3_ticks: 20, core_c6_ticks: 610, core_c7_ticks: 90}
  metrics: {idle_state_residency_ratio: [0.02, 0.61, 0.09]}
- bundle: c-states
  cpu: skylake-sp
  counts: {residency_base_ticks: 1000, package_c2_ticks: 70, package_c6_ticks: 330}
  metrics: {idle_state_residency_ratio: [0.07, 0.33]}
- bundle: worker-load
  cpu: zen4
  counts: {work_ticks: 3000, loop_ticks: 4000, wait_ticks: 70, polls: 8, dropped_packets: 25}
  metrics: {load_ratio: 0.75, packets_per_poll: 12.5, work_ticks_per_packet: 30, drop_ratio: 0.2}
- bundle: core-noise
  cpu: skylake-sp
  counts:
    {handled_irqs: 10, softirqs: 12, timer_interrupts: 2, reschedule_interrupts: 4, call_interrupts: 6,
     single_call_interrupts: 8, irq_work_interrupts: 16, thermal_interrupts: 18, tlb_flushes: 20, smis: 22}
  metrics: {interrupts_per_second: [5, 1, 2, 7, 8, 9], softirqs_per_second: 6, tlb_flushes_per_second: 10, smis_per_second: 11}
- bundle: core-noise
  cpu: neoverse-n1
  counts: {handled_irqs: 10, softirqs: 12, ipis: 4}
  metrics: {interrupts_per_second: [3, 2], softirqs_per_second: 6}
- bundle: pcie-bandwidth
  cpu: icelake-sp
  counts: {device_read_bytes: 100, device_write_bytes: 250, mmio_read_bytes: 1, mmio_write_bytes: 7}
  metrics: {pcie_bytes_per_second: [200, 500, 2, 14]}
- bundle: pcie-bandwidth
  cpu: zen4
  counts:
    {stack0_local_read_bytes: 9, stack0_remote_read_bytes: 1, stack0_local_write_bytes: 900,
     stack0_remote_write_bytes: 100, stack1_local_read_bytes: 18, stack1_remote_read_bytes: 2,
     stack1_local_write_bytes: 1800, stack1_remote_write_bytes: 200, stack2_local_read_bytes: 27,
     stack2_remote_read_bytes: 3, stack2_local_write_bytes: 2700, stack2_remote_write_bytes: 300,
     stack3_local_read_bytes: 36, stack3_remote_read_bytes: 4, stack3_local_write_bytes: 3600,
     stack3_remote_write_bytes: 400}
  metrics:
    pcie_bytes_per_second: [3200, 320000]
    pcie_stack_read_bytes_per_second: [320, 640, 960, 1280]
    pcie_stack_write_bytes_per_second: [32000, 64000, 96000, 128000]
- bundle: socket-links
  cpu: graniterapids
  counts: {link_transmit_bytes: 90, link_receive_bytes: 18}
  metrics: {socket_link_bytes_per_second: [320, 64]}
- bundle: socket-links
  cpu: zen4
  counts:
    {link0_transmit_bytes: 1, link1_transmit_bytes: 2, link2_transmit_bytes: 4, link3_transmit_bytes: 8,
     link4_transmit_bytes: 16, link5_transmit_bytes: 32, link6_transmit_bytes: 64, link7_transmit_bytes: 128}
  metrics:
    socket_link_bytes_per_second: 8160
    socket_link_transmit_bytes_per_second: [32, 64, 128, 256, 512, 1024, 2048, 4096]
- bundle: numa-reads
  cpu: skylake-sp
  counts: {local_memory_reads: 30, remote_memory_reads: 10}
  metrics: {numa_remote_read_ratio: 0.25, numa_read_bytes_per_second: [960, 320]}
- bundle: numa-reads
  cpu: zen4
  counts:
    {channel0_local_reads: 4, channel0_remote_reads: 1, channel1_local_reads: 8, channel1_remote_reads: 2,
     channel2_local_reads: 12, channel2_remote_reads: 3, channel3_local_reads: 16, channel3_remote_reads: 4,
     channel4_local_reads: 20, channel4_remote_reads: 5, channel5_local_reads: 24, channel5_remote_reads: 6,
     channel6_local_reads: 28, channel6_remote_reads: 7, channel7_local_reads: 32, channel7_remote_reads: 8,
     channel8_local_reads: 36, channel8_remote_reads: 9, channel9_local_reads: 40, channel9_remote_reads: 10,
     channel10_local_reads: 44, channel10_remote_reads: 11, channel11_local_reads: 48, channel11_remote_reads: 12}
  metrics: {numa_remote_read_ratio: 0.2, numa_read_bytes_per_second: [9984, 2496]}
- bundle: numa-reads
  cpu: zen5
  counts: {sampled_near_misses: 45, sampled_far_misses: 5}
  metrics: {numa_far_miss_ratio: 0.1}
- bundle: ddio
  cpu: skylake-sp
  counts:
    {ddio_read_hits: 90, ddio_read_misses: 10, ddio_full_write_hits: 120, ddio_full_write_misses: 30,
     ddio_ownership_hits: 20, ddio_ownership_misses: 30}
  metrics: {ddio_miss_ratio: [0.1, 0.3, 0.2, 0.6], ddio_requests_per_second: [50, 100]}
- bundle: ddio
  cpu: sapphirerapids
  counts:
    {ddio_reads: 100, ddio_read_misses: 10, ddio_full_writes: 150, ddio_full_write_misses: 30,
     ddio_partial_writes: 40, ddio_partial_write_misses: 26, ddio_ownership_requests: 10, ddio_ownership_misses: 4}
  metrics: {ddio_miss_ratio: [0.1, 0.3, 0.2, 0.6], ddio_requests_per_second: [50, 100]}
