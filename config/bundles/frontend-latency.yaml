description: Why the front end supplies nothing.
scopes: [cpu, thread, cgroup, region]
counters:
  latency_base_cycles: {help: Core cycles while not halted.}
  icache_stall_cycles: {help: Cycles in which fetching waits for an instruction cache miss.}
  decoder_switch_cycles: {help: Cycles lost in changing from the micro-operation cache to the decoders.}
  resteer_cycles: {help: Cycles from a recovery until the right path's first micro-operation.}
  decoder_resteers: {help: Times that the decoder corrected the branch predictor.}
  microcode_switches: {optional: true, help: Changes to microcode.}
metrics:
  frontend_latency_ratio:
    help: Share of cycles lost to this cause. Resteers and microcode are estimates.
    percent: true
    label: cause
    formulas:
      instruction_cache: icache_stall_cycles / latency_base_cycles
      decoder_switch: decoder_switch_cycles / latency_base_cycles
      resteer: (resteer_cycles + 10 * decoder_resteers) / latency_base_cycles
      microcode_switch: 3 * microcode_switches / latency_base_cycles
variants:
  - requires: {cpus: [haswell-cores]}
    events: &haswell
      latency_base_cycles: CPU_CLK_UNHALTED.THREAD_P
      icache_stall_cycles: ICACHE.IFDATA_STALL
      decoder_switch_cycles: DSB2MITE_SWITCHES.PENALTY_CYCLES
      microcode_switches: IDQ.MS_SWITCHES
  - requires: {cpus: [skylake-cores, icelake-cores]}
    events: &skylake
      <<: *haswell
      icache_stall_cycles: ICACHE_16B.IFDATA_STALL
      resteer_cycles: INT_MISC.CLEAR_RESTEER_CYCLES
      decoder_resteers: BACLEARS.ANY
  - requires: {cpus: [goldencove-cores]}
    events: {<<: *skylake, icache_stall_cycles: ICACHE_DATA.STALLS}
footer: |
  The causes overlap, so they need not sum to the fetch latency of topdown. Any over 5% is worth a look.
