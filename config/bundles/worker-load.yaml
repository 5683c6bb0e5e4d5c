# yaml-language-server: $schema=../schema/bundle.json
description: The load of a dataplane's worker, its batches, and its cost per packet without idle polling.
scopes: [cpu, thread, region]
counters:
  work_ticks:
    event: dataplane/work-ticks/
    help: Ticks for which the worker ran and handled packets, the receiving of them included.
  loop_ticks:
    event: dataplane/loop-ticks/
    optional: true
    help: All ticks that have passed for the worker, including empty polls and sleep.
  wait_ticks:
    event: dataplane/wait-ticks/
    optional: true
    scopes: [cpu, thread]
    help: Ticks for which the worker waited for its CPU.
  polls:
    event: dataplane/polls/
    optional: true
    help: Polls that found packets.
  saturated_seconds:
    event: dataplane/saturated-time/
    scale: 1e-9
    optional: true
    scopes: [cpu, thread]
    title: Saturated s
    help: Time of the samples in which the worker was at its limit. It needs sample_interval.
  dropped_packets:
    event: dataplane/drops/
    optional: true
    scopes: [cpu, thread]
    title: Dropped
    help: Packets dropped before a worker could receive them.
metrics:
  load_ratio:
    title: Load
    percent: true
    help: Share of elapsed time in which the worker handled packets. Empty polls and sleep are not load.
    formula: work_ticks / loop_ticks
  packets_per_poll:
    title: Packets/Poll
    help: Mean batch of the polls that found packets.
    formula: packets / polls
  work_ticks_per_packet:
    title: Work ticks/Packet
    help: Ticks per packet, without empty polls, sleep and waiting for the CPU.
    formula: work_ticks / packets
  drop_ratio:
    title: Drops
    percent: true
    help: Share of arriving packets that were dropped before a worker could receive them.
    formula: dropped_packets / (packets + dropped_packets)
footer: |
  These figures come from VPP, DPDK or Open vSwitch, through the target's key packets or nodes. A
  worker is busy all the time long before it is full. After that only its batches grow, and each
  packet costs less. It is near its limit at a load over 85% with 16 or more packets a poll.
