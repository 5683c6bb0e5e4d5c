# yaml-language-server: $schema=../schema/bundle.json
description: Bytes that each memory controller reads and writes.
scopes: [uncore]
counters:
  # The kernel's own scale gives MiB.
  memory_read_bytes: {scale: 1048576, help: Bytes read from memory.}
  memory_write_bytes: {scale: 1048576, help: Bytes written to memory.}
  # These count commands, each of which moves one cache line.
  memory_read_sch0_bytes: {scale: 64, help: Bytes read on sub-channel 0.}
  memory_read_sch1_bytes: {scale: 64, help: Bytes read on sub-channel 1.}
  memory_write_sch0_bytes: {scale: 64, help: Bytes written on sub-channel 0.}
  memory_write_sch1_bytes: {scale: 64, help: Bytes written on sub-channel 1.}
terms: {read: memory_read_bytes, written: memory_write_bytes}
metrics:
  memory_bytes_per_second:
    title: Bytes/s
    help: Bytes read from or written to memory per second.
    label: direction
    formulas: {read: read / seconds, write: written / seconds}
variants:
  # Before February 2026 the kernel names only sub-channel 0, as if it were the whole.
  - requires: {cpus: [graniterapids, sierraforest, clearwaterforest, grandridge]}
    events:
      memory_read_sch0_bytes: uncore_imc/event=0x05,umask=0xcf/
      memory_read_sch1_bytes: uncore_imc/event=0x06,umask=0xcf/
      memory_write_sch0_bytes: uncore_imc/event=0x05,umask=0xf0/
      memory_write_sch1_bytes: uncore_imc/event=0x06,umask=0xf0/
    terms:
      read: memory_read_sch0_bytes + memory_read_sch1_bytes
      written: memory_write_sch0_bytes + memory_write_sch1_bytes
  - requires: {cpus: [skylake-client, icelake, rocketlake]}
    events: {memory_read_bytes: uncore_imc/data_reads/, memory_write_bytes: uncore_imc/data_writes/}
  - requires: {cpus: [tigerlake, alderlake, raptorlake, alderlake-n, meteorlake]}
    events:
      memory_read_bytes: uncore_imc_free_running/data_read/
      memory_write_bytes: uncore_imc_free_running/data_write/
  - requires:
      cpus: [sandybridge-cores, haswell-cores, skylake-sp, cascadelake-sp, icelake-sp, sapphirerapids, emeraldrapids, snowridge]
    events: {memory_read_bytes: uncore_imc/cas_count_read/, memory_write_bytes: uncore_imc/cas_count_write/}
  # This driver names no events. Event 0x0a is a CAS command, which moves one cache line.
  - requires: {cpus: [zen4, zen5]}
    events:
      memory_read_bytes: {event: "amd_umc/event=0x0a,rdwrmask=1/", scale: 64}
      memory_write_bytes: {event: "amd_umc/event=0x0a,rdwrmask=2/", scale: 64}
checks:
  # The controllers see all that the machine does, so the check has only a lower bound.
  flushed lines are read: {workload: cold-loads, formula: read * workload.units / (64 * workload.steps), min: 0.8}
footer: |
  Memory latency climbs steeply above about 70% of a channel's peak bandwidth. In a dataplane,
  memory traffic that grows with the packet rate means that packet buffers are evicted from the
  last-level cache.
