# yaml-language-server: $schema=../schema/bundle.json
description: How the core's issue slots were used, by levels 1 and 2 of the top-down method.
scopes: [cpu, thread, cgroup, region]
split: true
counters:
  topdown_slots: {help: "Issue slots. A slot is one chance to issue a micro-operation, and a core has several per cycle."}
  topdown_cycles: {help: Core cycles while not halted.}
  topdown_crystal_ticks: {help: Ticks of the crystal clock while not halted.}
  topdown_lone_ticks: {help: Ticks of the crystal clock while the SMT sibling is halted.}
  retiring_slots: {help: Slots that did useful work.}
  bad_speculation_slots: {help: Slots lost to bad speculation.}
  frontend_bound_slots: {help: Slots that the front end left empty.}
  backend_bound_slots: {help: Slots for which the back end had no room.}
  issued_operations: {help: "Micro-operations issued, including those on a mispredicted path."}
  retired_operations: {help: Micro-operations retired.}
  dropped_slots: {help: Slots whose micro-operations were dropped through no fault of the front end.}
  recovery_cycles: {help: "Cycles spent recovering from bad speculation. Before Ice Lake with SMT on, this includes the recoveries of both siblings."}
  recovery_slots: {help: Slots lost while recovering from bad speculation.}
  recoveries: {help: Recoveries from bad speculation.}
  heavy_operation_slots: {optional: true, help: "Slots retiring instructions of several micro-operations. On AMD, those from microcode."}
  mispredict_slots: {optional: true, help: Slots lost to mispredicted branches.}
  fetch_latency_slots: {optional: true, help: Slots of cycles in which the front end supplied nothing.}
  memory_bound_slots: {optional: true, help: Slots in which the back end waited for memory.}
  topdown_starved_cycles: {optional: true, help: Cycles in which the front end supplied nothing.}
  topdown_stall_cycles: {optional: true, help: Cycles in which nothing executes.}
  topdown_load_cycles: {optional: true, help: Cycles in which nothing executes and a load is under way.}
  topdown_store_cycles: {optional: true, help: Cycles in which the store buffer is full and no load is outstanding.}
  topdown_one_port_cycles: {optional: true, help: Cycles in which just one micro-operation executes.}
  topdown_two_port_cycles: {optional: true, help: Cycles in which just two micro-operations execute.}
  topdown_blocked_cycles: {optional: true, help: Cycles in which nothing retires because the oldest operation is unfinished.}
  topdown_load_blocked_cycles: {optional: true, help: Cycles in which nothing retires because the oldest operation waits for a load.}
  topdown_mispredicts: {optional: true, help: Retired branches that had been mispredicted.}
  topdown_machine_clears: {optional: true, help: Restarts of the pipeline for other causes than a branch.}
  topdown_instructions: {optional: true, help: Instructions retired.}
  fused_operations: {optional: true, help: Retired micro-operations that stand for two fused instructions.}
terms:
  # In slots. A variant replaces those that its CPU does not count directly.
  useful: retiring_slots
  wasted: bad_speculation_slots
  unfed: frontend_bound_slots
  blocked: backend_bound_slots
  heavy: heavy_operation_slots
  mispredicted: mispredict_slots
  latency: fetch_latency_slots
  memory: memory_bound_slots
  # Estimates can overshoot a little, so each is held to its range, and shares are taken of their sum.
  retiring: max(0, useful)
  bad_speculation: max(0, wasted)
  frontend: max(0, unfed)
  backend: max(0, blocked)
  all: retiring + bad_speculation + frontend + backend
  heavy_part: min(retiring, max(0, heavy))
  mispredict_part: min(bad_speculation, mispredicted)
  latency_part: min(frontend, max(0, latency))
  memory_part: min(backend, memory)
  slack: 0.05 * all
bounds:
  no category is under -5%: min(useful, wasted, unfed, blocked) >= -slack
  heavy operations are a part of retiring: min(heavy, retiring - heavy) >= -slack
  mispredicts are a part of bad speculation: bad_speculation - mispredicted >= -slack
  fetch latency is a part of front-end bound: min(latency, frontend - latency) >= -slack
  memory bound is a part of back-end bound: backend - memory >= -slack
metrics:
  topdown_ratio:
    help: >-
      Share of issue slots in this category. The four categories sum to 1, because slots that went to the SMT sibling
      are left out. AMD's own figures divide by all slots, with SMT contention as a fifth category, so they are smaller
      when the sibling is busy. An estimate down to -5% counts as zero here, and a lower one withholds all shares,
      whereas the vendors keep it. Before Ice Lake with SMT on, a logical CPU's slots are estimated as perf does for a
      thread, whereas Intel takes half of the core's slots.
    percent: true
    label: category
    formulas:
      retiring: retiring / all
      bad_speculation: bad_speculation / all
      frontend_bound: frontend / all
      backend_bound: backend / all
  topdown_level2_ratio:
    help: >-
      Share of issue slots in this level 2 category. Each pair of categories sums to its parent in level 1. So a
      category never exceeds its parent, although it can in the vendors' formulas. A pair that is off by over 5% of the
      slots is withheld.
    percent: true
    label: category
    formulas:
      light_operations: (retiring - heavy_part) / all
      heavy_operations: heavy_part / all
      branch_mispredicts: mispredict_part / all
      machine_clears: (bad_speculation - mispredict_part) / all
      fetch_latency: latency_part / all
      fetch_bandwidth: (frontend - latency_part) / all
      memory_bound: memory_part / all
      core_bound: (backend - memory_part) / all
  topdown_slots_per_second:
    title: Slots/s
    help: Issue slots per second. Use this as the weight when you average the top-down shares.
    formula: all / seconds
variants:
  - requires: {cpus: [haswell-cores], smt: false}
    events: &haswell
      topdown_cycles: CPU_CLK_UNHALTED.THREAD_P
      retiring_slots: UOPS_RETIRED.RETIRE_SLOTS
      frontend_bound_slots: IDQ_UOPS_NOT_DELIVERED.CORE
      issued_operations: UOPS_ISSUED.ANY
      recovery_cycles: INT_MISC.RECOVERY_CYCLES
      topdown_starved_cycles: IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE
    terms: &haswell_terms
      wasted: issued_operations - retiring_slots + 4 * recovery_cycles
      blocked: 4 * topdown_cycles - retiring - bad_speculation - frontend
      latency: 4 * topdown_starved_cycles
  # A logical CPU has all of the core's slots while its sibling is halted, and otherwise half.
  - requires: {cpus: [haswell-cores], smt: true}
    events: &haswell_smt
      <<: *haswell
      topdown_crystal_ticks: CPU_CLK_UNHALTED.REF_XCLK
      topdown_lone_ticks: CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE
      recovery_cycles: INT_MISC.RECOVERY_CYCLES_ANY
    terms: &haswell_smt_terms
      <<: *haswell_terms
      core_cycles: topdown_cycles / 2 * (1 + topdown_lone_ticks / topdown_crystal_ticks)
      wasted: issued_operations - retiring_slots + 2 * recovery_cycles
      blocked: 4 * core_cycles - retiring - bad_speculation - frontend
  - requires: {cpus: [skylake-cores], smt: false}
    events:
      <<:
        - *haswell
        - &skylake
          <<: &stalls
            topdown_stall_cycles: CYCLE_ACTIVITY.STALLS_TOTAL
            topdown_load_cycles: CYCLE_ACTIVITY.STALLS_MEM_ANY
            topdown_store_cycles: EXE_ACTIVITY.BOUND_ON_STORES
            topdown_one_port_cycles: EXE_ACTIVITY.1_PORTS_UTIL
            topdown_two_port_cycles: EXE_ACTIVITY.2_PORTS_UTIL
          topdown_mispredicts: BR_MISP_RETIRED.ALL_BRANCHES
          topdown_machine_clears: MACHINE_CLEARS.COUNT
          topdown_instructions: INST_RETIRED.ANY_P
          fused_operations: UOPS_RETIRED.MACRO_FUSED
    terms:
      <<:
        - *haswell_terms
        - &skylake_terms
          <<: &stall_terms
            slow_cycles: topdown_stall_cycles + topdown_one_port_cycles + retiring / all * topdown_two_port_cycles
            memory: backend * (topdown_load_cycles + topdown_store_cycles) / (slow_cycles + topdown_store_cycles)
          heavy: retiring_slots + fused_operations - topdown_instructions
          mispredict_share: &mispredict_share topdown_mispredicts / max(1, topdown_mispredicts + topdown_machine_clears)
          mispredicted: bad_speculation * mispredict_share
  - requires: {cpus: [skylake-cores], smt: true}
    events: {<<: [*haswell_smt, *skylake]}
    terms: {<<: [*haswell_smt_terms, *skylake_terms]}
  - requires: {cpus: [icelake-cores]}
    events:
      <<:
        - *stalls
        - &register
          topdown_slots: slots
          retiring_slots: topdown-retiring
          bad_speculation_slots: topdown-bad-spec
          frontend_bound_slots: topdown-fe-bound
          backend_bound_slots: topdown-be-bound
          dropped_slots: INT_MISC.UOP_DROPPING
      recoveries: INT_MISC.CLEARS_COUNT
      topdown_starved_cycles: IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE
    terms:
      <<: *stall_terms
      wasted: bad_speculation_slots + dropped_slots - 5 * recoveries
      unfed: frontend_bound_slots - dropped_slots
      blocked: backend_bound_slots + 5 * recoveries
      latency: 5 * topdown_starved_cycles - dropped_slots
  - requires: {cpus: [goldencove-cores]}
    events:
      <<: *register
      heavy_operation_slots: topdown-heavy-ops
      mispredict_slots: topdown-br-mispredict
      fetch_latency_slots: topdown-fetch-lat
      memory_bound_slots: topdown-mem-bound
    terms:
      wasted: bad_speculation_slots + dropped_slots
      unfed: frontend_bound_slots - dropped_slots
      latency: fetch_latency_slots - dropped_slots
  - requires: {cpus: [denverton]}
    events:
      topdown_cycles: cycles
      retiring_slots: UOPS_RETIRED.ANY
      frontend_bound_slots: UOPS_NOT_DELIVERED.ANY
      issued_operations: UOPS_ISSUED.ANY
      recovery_slots: ISSUE_SLOTS_NOT_CONSUMED.RECOVERY
    terms:
      wasted: issued_operations - retiring_slots + recovery_slots
      blocked: 3 * topdown_cycles - retiring - bad_speculation - frontend
  # Here the names without _P stand for fixed counters, which only recent kernels know.
  - requires: {cpus: [clearwaterforest]}
    events:
      retiring_slots: TOPDOWN_RETIRING.ALL_P
      bad_speculation_slots: TOPDOWN_BAD_SPECULATION.ALL_P
      frontend_bound_slots: TOPDOWN_FE_BOUND.ALL_P
      backend_bound_slots: TOPDOWN_BE_BOUND.ALL_P
  - requires: {cpus: [atom-cores, snowridge]}
    events:
      retiring_slots: TOPDOWN_RETIRING.ALL
      bad_speculation_slots: TOPDOWN_BAD_SPECULATION.ALL
      frontend_bound_slots: TOPDOWN_FE_BOUND.ALL
      backend_bound_slots: TOPDOWN_BE_BOUND.ALL
  # Each share has a term of its own, so that its two counts are taken in the same group.
  - requires: {cpus: [zen4]}
    events: &zen4
      retiring_slots: ex_ret_ops
      issued_operations: de_src_op_disp.all
      frontend_bound_slots: de_no_dispatch_per_slot.no_ops_from_frontend
      backend_bound_slots: de_no_dispatch_per_slot.backend_stalls
      heavy_operation_slots: ex_ret_ucode_ops
      topdown_starved_cycles: cpu/de_no_dispatch_per_slot.no_ops_from_frontend,cmask=6/
      topdown_blocked_cycles: ex_no_retire.not_complete
      topdown_load_blocked_cycles: ex_no_retire.load_not_complete
      topdown_mispredicts: ex_ret_brn_misp
      topdown_machine_clears: resyncs_or_nc_redirects
    terms: &zen4_terms
      wasted: issued_operations - retiring_slots
      latency: 6 * topdown_starved_cycles
      mispredict_share: *mispredict_share
      mispredicted: bad_speculation * mispredict_share
      memory_share: topdown_load_blocked_cycles / max(1, topdown_blocked_cycles)
      memory: backend * memory_share
  - requires: {cpus: [zen5]}
    events:
      <<: *zen4
      topdown_starved_cycles: cpu/de_no_dispatch_per_slot.no_ops_from_frontend,cmask=8/
      topdown_machine_clears: bp_redirects.resync
    terms: {<<: *zen4_terms, latency: 8 * topdown_starved_cycles}
  - requires: {cpus: [ampereone-cores]}
    events: &ampere
      topdown_cycles: CPU_CYCLES
      issued_operations: OP_SPEC
      retired_operations: OP_RETIRED
      backend_bound_slots: STALL_SLOT_BACKEND
    terms:
      useful: retired_operations
      wasted: issued_operations - retired_operations
      # Erratum AC03_CPU_29 spoils the front end's event.
      unfed: 4 * topdown_cycles - retiring - bad_speculation - backend
  # Arm takes each misprediction to cost four cycles. The V2 loses one in the front end and three in the back end.
  - requires: {cpus: [neoverse-v2]}
    events: &arm {<<: *ampere, frontend_bound_slots: STALL_SLOT_FRONTEND, recoveries: BR_MIS_PRED}
    terms: &v2
      width: 8
      empty: frontend_bound_slots
      filled: width * topdown_cycles - empty - backend_bound_slots
      useful: filled * retired_operations / issued_operations
      wasted: filled - useful + 4 * width * recoveries
      unfed: empty - width * recoveries
      blocked: backend_bound_slots - 3 * width * recoveries
  - requires: {cpus: [neoverse-v1]}
    events: *arm
    terms: {<<: *v2, unfed: empty - 4 * width * recoveries, blocked: backend_bound_slots}
  # Up to r0p2, the N2 counts one front-end slot too many in each cycle.
  - requires: {cpus: [neoverse-n2], steppings: 0-2}
    events: *arm
    terms: &early_n2 {<<: *v2, width: 5, empty: frontend_bound_slots - topdown_cycles}
  - {requires: {cpus: [cobalt-100]}, events: *arm, terms: *early_n2}
  - {requires: {cpus: [neoverse-n2]}, events: *arm, terms: {<<: *v2, width: 5}}
  # The N3 and V3 count the cycles that they lose.
  - requires: {cpus: [neoverse-n3]}
    events: &n3 {<<: *ampere, frontend_bound_slots: STALL_SLOT_FRONTEND, recovery_cycles: STALL_FRONTEND_FLUSH}
    terms: &n3_terms
      <<: *v2
      width: 5
      wasted: filled - useful + width * recovery_cycles
      unfed: empty - width * recovery_cycles
      blocked: backend_bound_slots
  - {requires: {cpus: [neoverse-v3]}, events: *n3, terms: {<<: *n3_terms, width: 10}}
# Only Intel publishes thresholds. Other CPUs get the same numbers, as ours.
categories:
  retiring:
    <<: &level1 {metric: topdown_ratio, share_of: slots}
    label_value: retiring
    threshold: 70%
    vendor_threshold: {big-cores: 70%, crestmont-cores: 75%}
    help: The core is busy with useful work.
    remedy: &do_less Only less work helps, such as a better algorithm, larger batches or vector instructions.
  bad_speculation:
    <<: *level1
    label_value: bad_speculation
    threshold: 15%
    vendor_threshold: {big-cores: 15%, crestmont-cores: 15%}
    help: The core throws away work that it began on a wrong guess.
    remedy: &fewer_branches Sort the work by kind, or replace unpredictable branches with arithmetic or tables.
    sample: branch-misses
  frontend_bound:
    <<: *level1
    label_value: frontend_bound
    threshold: 15%
    vendor_threshold: {big-cores: 15%, crestmont-cores: 20%}
    help: The core waits for instructions.
    remedy: &smaller_code Use larger batches, profile-guided layout and huge pages for code, and inline less.
    sample:
      skylake-cores: &bubbles frontend_retired.latency_ge_4:P
      icelake-cores: *bubbles
      goldencove-cores: *bubbles
      zen4: &unfed de_no_dispatch_per_slot.no_ops_from_frontend
      zen5: *unfed
      neoverse-with-slots: stall_slot_frontend
  backend_bound:
    <<: *level1
    label_value: backend_bound
    threshold: 20%
    vendor_threshold: {big-cores: 20%, crestmont-cores: 10%}
    help: The core waits for data, or for its own arithmetic.
    remedy: If the bundle cache-hierarchy shows misses, prefetch or use less data. Otherwise shorten chains of dependent operations.
    sample:
      icelake-cores: &blocked topdown.backend_bound_slots
      goldencove-cores: *blocked
      zen4: &stalled de_no_dispatch_per_slot.backend_stalls
      zen5: *stalled
      neoverse-with-slots: stall_slot_backend
  light_operations:
    <<: &level2 {metric: topdown_level2_ratio, share_of: slots}
    label_value: light_operations
    parent: retiring
    threshold: 60%
    vendor_threshold: {big-cores: 60%}
    help: The core is busy with simple instructions.
    remedy: *do_less
    sample: instructions:P
  heavy_operations:
    <<: *level2
    label_value: heavy_operations
    parent: retiring
    raises_parent: true
    threshold: 10%
    vendor_threshold: {big-cores: 10%}
    help: The core is busy with instructions of many micro-operations.
    remedy: Look for short string moves, gathers, divisions and denormal numbers.
    sample: {goldencove-cores: uops_retired.heavy, zen4: ex_ret_ucode_ops, zen5: ex_ret_ucode_ops}
  branch_mispredicts:
    <<: *level2
    label_value: branch_mispredicts
    parent: bad_speculation
    threshold: 10%
    vendor_threshold: {big-cores: 10%}
    help: The core throws away work after mispredicted branches.
    remedy: *fewer_branches
    sample: {big-cores: "br_misp_retired.all_branches:P", zen: ex_ret_brn_misp}
  machine_clears:
    <<: *level2
    label_value: machine_clears
    parent: bad_speculation
    threshold: 10%
    vendor_threshold: {big-cores: 10%}
    help: The core restarts its pipeline for other causes than a branch.
    remedy: Look for cache lines that several threads write, and for code that modifies itself.
    sample: {big-cores: machine_clears.count, zen4: resyncs_or_nc_redirects, zen5: bp_redirects.resync}
  fetch_latency:
    <<: *level2
    label_value: fetch_latency
    parent: frontend_bound
    threshold: 10%
    vendor_threshold: {big-cores: 10%}
    help: The core waits for code to arrive.
    remedy: *smaller_code
    sample:
      skylake-cores: &long_bubbles frontend_retired.latency_ge_16:P
      icelake-cores: *long_bubbles
      goldencove-cores: *long_bubbles
      zen4: *unfed
      zen5: *unfed
  fetch_bandwidth:
    <<: *level2
    label_value: fetch_bandwidth
    parent: frontend_bound
    threshold: 20%
    vendor_threshold: {big-cores: 20%}
    help: The core decodes too slowly.
    remedy: Make the hot loops smaller, with fewer taken branches.
    sample:
      skylake-cores: &short_bubbles frontend_retired.latency_ge_2_bubbles_ge_1:P
      icelake-cores: *short_bubbles
      goldencove-cores: *short_bubbles
      zen4: *unfed
      zen5: *unfed
  memory_bound:
    <<: *level2
    label_value: memory_bound
    parent: backend_bound
    threshold: 20%
    vendor_threshold: {big-cores: 20%}
    help: The core waits for data.
    remedy: Prefetch, make tables smaller, use huge pages, and keep memory on the same socket.
    sample: {zen4: &loads ex_no_retire.load_not_complete, zen5: *loads}
  core_bound:
    <<: *level2
    label_value: core_bound
    parent: backend_bound
    threshold: 10%
    vendor_threshold: {big-cores: 10%}
    help: The core waits for its own arithmetic.
    remedy: Use fewer divisions, and shorten chains of dependent operations.
checks:
  # The shares sum to 1 whatever is counted, so these four look at the counts. A step's last two instructions may fuse.
  retiring slots: &retired {workload: multiplies, formula: retiring_slots / workload.steps, known: true, min: 2.5, max: 4.6}
  retired operations: {<<: *retired, formula: retired_operations / workload.steps}
  the categories fill the slots:
    workload: multiplies
    formula: retiring_slots + bad_speculation_slots + frontend_bound_slots + backend_bound_slots
    equals: topdown_slots
    tolerance: 5%
  a chain waits and does not speculate:
    workload: multiplies
    formula: (backend_bound_slots - bad_speculation_slots) / workload.steps
    min: 1
  additions retire: {workload: adds, metric: topdown_ratio, label_value: retiring, min: 0.35}
  flushed lines hold the back end: {workload: cold-loads, metric: topdown_ratio, label_value: backend_bound, min: 0.6}
  far jumps hold the front end: {workload: far-jumps, metric: topdown_ratio, label_value: frontend_bound, min: 0.4}
  random branches speculate:
    workload: random-branches
    control: steady-branches
    metric: topdown_ratio
    label_value: bad_speculation
    min: max(0.1, 5 * control.value)
  flushed lines are memory bound: {workload: cold-loads, metric: topdown_level2_ratio, label_value: memory_bound, min: 0.5}
  far jumps are fetch latency: {workload: far-jumps, metric: topdown_level2_ratio, label_value: fetch_latency, min: 0.3}
footer: |
  The verdict is the largest category that is over its threshold, and then the largest such part of
  that. For the thresholds, the next level and a remedy, run pmu_exporter explain.
