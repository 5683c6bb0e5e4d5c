# yaml-language-server: $schema=../schema/bundle.json
description: Branches, and how many of them are mispredicted.
scopes: [cpu, thread, cgroup, region]
counters:
  branches: {event: branches, help: Branches retired.}
  branch_misses: {event: branch-misses, help: Retired branches that had been mispredicted.}
  taken_branches: {optional: true, help: Retired branches that were taken.}
metrics:
  branches_per_call: {title: Branches/Call, help: Branches per call of the region., formula: branches / calls}
  branches_per_packet: {title: Branches/Packet, help: Branches per packet., formula: branches / packets}
  taken_branches_per_packet:
    title: Taken/Packet
    help: Taken branches per packet.
    formula: taken_branches / packets
  branch_misses_per_packet:
    title: Mispredicted/Packet
    help: Mispredicted branches per packet.
    formula: branch_misses / packets
  branch_miss_ratio:
    title: Mispredicted
    help: Share of branches that are mispredicted.
    percent: true
    formula: branch_misses / branches
variants:
  - requires: {cpus: [denverton]}
    events: {taken_branches: BR_INST_RETIRED.ALL_TAKEN_BRANCHES}
  # Branches and misses are architectural. Taken ones count only on the CPUs that the catalog lists.
  - requires: {vendor: intel}
    events:
      branches: BR_INST_RETIRED.ALL_BRANCHES
      branch_misses: BR_MISP_RETIRED.ALL_BRANCHES
      taken_branches: BR_INST_RETIRED.NEAR_TAKEN
  - requires: {vendor: amd}
    events: {branches: ex_ret_brn, branch_misses: ex_ret_brn_misp, taken_branches: ex_ret_brn_tkn}
  - requires: {vendor: arm}
    events: {branches: BR_RETIRED, branch_misses: BR_MIS_PRED_RETIRED}
checks:
  branches: {workload: random-branches, formula: branches / workload.steps, equals: 2, tolerance: 2%}
  taken branches: {workload: random-branches, formula: taken_branches / workload.steps, equals: 1.5, tolerance: 2%}
  random branches miss: {workload: random-branches, formula: branch_misses / workload.steps, min: 0.4, max: 0.6}
  steady branches are predicted: {workload: steady-branches, formula: branch_misses / workload.steps, max: 0.01}
footer: |
  A misprediction costs 15 to 20 cycles. Investigate if over 2% of branches are mispredicted, or
  more than one per packet. The usual cause is that different kinds of traffic share one code path.
