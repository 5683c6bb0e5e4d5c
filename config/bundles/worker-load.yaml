# yaml-language-server: $schema=../schema/bundle.json
description: The load of a polling worker, and its cost per packet without idle polling.
scopes: [cpu, thread, region]
counters:
  work_ticks:
    event: dataplane/work-ticks/
    help: Ticks that the worker spent on packets, as the dataplane itself counts them.
  loop_ticks:
    event: dataplane/loop-ticks/
    optional: true
    help: All ticks of the worker's loop, including idle polling.
  dropped_packets:
    event: dataplane/drops/
    optional: true
    title: Dropped
    help: Packets dropped before a worker could receive them.
metrics:
  load_ratio:
    title: Load
    percent: true
    help: Share of the worker's loop time that is spent on packets.
    formula: work_ticks / loop_ticks
  work_ticks_per_packet:
    title: Work ticks/Packet
    help: Ticks per packet, without idle polling.
    formula: work_ticks / packets
  drop_ratio:
    title: Drops
    percent: true
    help: Share of arriving packets that were dropped before a worker could receive them.
    formula: dropped_packets / (packets + dropped_packets)
footer: |
  These figures come from VPP, DPDK or Open vSwitch, through the target's key packets or nodes. Load
  does not rise in proportion to traffic: batches grow with the load, and each packet then costs
  less. Drops show that the worker has no headroom left.
