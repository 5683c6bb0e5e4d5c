# yaml-language-server: $schema=../schema/bundle.json
description: How loaded a polling worker is, and what a packet costs it without idle polling.
scopes: [cpu, thread, region]
counters:
  work_ticks:
    event: dataplane/work-ticks/
    help: Ticks spent on packets, by the dataplane's own count.
  loop_ticks:
    event: dataplane/loop-ticks/
    optional: true
    help: All ticks of the worker's loop, with its idle polling.
  dropped_packets:
    event: dataplane/drops/
    optional: true
    title: Dropped
    help: Packets lost before a worker took them.
metrics:
  load_ratio:
    title: Load
    percent: true
    help: The share of its loop that the worker spends on packets.
    formula: work_ticks / loop_ticks
  work_ticks_per_packet:
    title: Work ticks/Packet
    help: Ticks for each packet, without idle polling.
    formula: work_ticks / packets
  drop_ratio:
    title: Drops
    percent: true
    help: The share of arriving packets that were lost before a worker took them.
    formula: dropped_packets / (packets + dropped_packets)
footer: |
  The figures come from VPP, DPDK or Open vSwitch, through the target's packets or nodes. Load is
  not linear headroom: frames grow with it, and each packet then costs less. Drops show that the
  headroom is gone.
