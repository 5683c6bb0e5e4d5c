# yaml-language-server: $schema=../schema/bundle.json
description: Why the front end supplies no micro-operations in some cycles.
scopes: [cpu, thread, cgroup, region]
split: true
counters:
  latency_base_cycles: {help: Core cycles while not halted.}
  icache_stall_cycles: {help: Cycles in which fetching waits for an instruction cache miss.}
  icache_stalls: {help: Times that fetching began to wait for an instruction cache miss.}
  decoder_switch_cycles: {help: Cycles lost in switching from the micro-operation cache to the decoders.}
  resteer_cycles: {help: Cycles from a pipeline flush until the first micro-operation of the correct path.}
  decoder_resteers: {help: Times that the decoder corrected the branch predictor.}
  decoder_resteer_cycles: {optional: true, help: Cycles lost because the decoder corrected the branch predictor.}
  microcode_switches: {optional: true, help: Switches to the microcode sequencer.}
terms:
  # In cycles.
  fetching: icache_stall_cycles
  correcting: 10 * decoder_resteers
  switching: 3 * microcode_switches
metrics:
  frontend_latency_ratio:
    help: >-
      Share of cycles lost to this cause. The values for resteers and microcode are estimates. From Golden Cove on,
      Intel's own formula estimates the switches to microcode from retired operations, whereas this metric counts them.
    percent: true
    label: cause
    formulas:
      instruction_cache: fetching / latency_base_cycles
      decoder_switch: decoder_switch_cycles / latency_base_cycles
      resteer: (resteer_cycles + correcting) / latency_base_cycles
      microcode_switch: switching / latency_base_cycles
variants:
  - requires: {cpus: [haswell-cores]}
    events: &haswell
      latency_base_cycles: CPU_CLK_UNHALTED.THREAD_P
      icache_stall_cycles: ICACHE.IFDATA_STALL
      decoder_switch_cycles: DSB2MITE_SWITCHES.PENALTY_CYCLES
      microcode_switches: IDQ.MS_SWITCHES
    terms: {switching: 2 * microcode_switches}
  - requires: {cpus: [icelake-cores]}
    events: &icelake
      <<: *haswell
      icache_stall_cycles: ICACHE_16B.IFDATA_STALL
      resteer_cycles: INT_MISC.CLEAR_RESTEER_CYCLES
      decoder_resteers: BACLEARS.ANY
  - requires: {cpus: [skylake-cores]}
    events: {<<: *icelake, icache_stalls: "cpu/ICACHE_16B.IFDATA_STALL,cmask=1,edge/"}
    terms:
      fetching: icache_stall_cycles + 2 * icache_stalls
      correcting: 9 * decoder_resteers
      switching: 2 * microcode_switches
  - requires: {cpus: [goldencove-cores]}
    events: {<<: *icelake, icache_stall_cycles: ICACHE_DATA.STALLS, decoder_resteer_cycles: INT_MISC.UNKNOWN_BRANCH_CYCLES}
    terms: {correcting: decoder_resteer_cycles}
categories:
  icache_misses:
    <<: &latency {metric: frontend_latency_ratio, parent: fetch_latency, share_of: cycles, vendor_threshold: {big-cores: 5%}}
    label_value: instruction_cache
    help: The core waits for code that missed the instruction cache.
    remedy: Use larger batches and profile-guided layout, and inline less.
    sample: {skylake-cores: &misses "frontend_retired.l1i_miss:P", icelake-cores: *misses, goldencove-cores: *misses}
  dsb_switches:
    <<: *latency
    label_value: decoder_switch
    help: The core loses time in switching from the micro-operation cache to the decoders.
    remedy: Make the hot loops small enough for the micro-operation cache.
    sample: {skylake-cores: &switches "frontend_retired.dsb_miss:P", icelake-cores: *switches, goldencove-cores: *switches}
  branch_resteers:
    <<: *latency
    label_value: resteer
    help: The core waits for code after mispredicted or unknown branches.
    remedy: Use fewer and more predictable branches, and profile-guided layout.
    sample: br_misp_retired.all_branches:P
  ms_switches:
    <<: *latency
    label_value: microcode_switch
    help: The core loses time in switching to microcode.
    remedy: Look for short string moves, divisions and denormal numbers.
    sample: idq.ms_switches
checks:
  far jumps wait for the cache: &jumps
    workload: far-jumps
    control: adds
    metric: frontend_latency_ratio
    label_value: instruction_cache
    min: max(0.02, 5 * control.value)
  random branches resteer: {<<: *jumps, workload: random-branches, control: steady-branches, label_value: resteer}
footer: |
  The causes overlap, so they need not add up to the fetch latency that the bundle topdown reports.
  Investigate any cause that is over 5%.
