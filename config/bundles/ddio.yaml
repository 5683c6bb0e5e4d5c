# yaml-language-server: $schema=../schema/bundle.json
description: How often the reads and writes of each socket's PCIe devices miss the last-level cache.
scopes: [uncore]
sum: socket
split: true
counters:
  ddio_reads: {help: Cache lines that devices read.}
  ddio_read_hits: {help: Device reads that hit the last-level cache.}
  ddio_read_misses: {help: Device reads that miss the last-level cache.}
  ddio_full_writes: {help: Whole cache lines that devices write.}
  ddio_full_write_hits: {help: Device writes of a whole cache line that hit the last-level cache.}
  ddio_full_write_misses: {help: Device writes of a whole cache line that miss the last-level cache.}
  ddio_partial_writes: {help: Device writes of part of a cache line.}
  ddio_partial_write_misses: {help: Device writes of part of a cache line that miss the last-level cache.}
  ddio_ownership_requests: {help: Lines that devices fetch in order to write a part of them.}
  ddio_ownership_hits: {help: Device fetches for a partial write that hit the last-level cache.}
  ddio_ownership_misses: {help: Device fetches for a partial write that miss the last-level cache.}
terms:
  reads: ddio_reads
  full: ddio_full_writes
  partial: ddio_partial_writes + ddio_ownership_requests
  partial_misses: ddio_partial_write_misses + ddio_ownership_misses
metrics:
  ddio_miss_ratio:
    title: Miss
    help: >-
      Share of the devices' requests that miss the last-level cache. The value for write covers full and partial writes.
    percent: true
    label: request
    formulas:
      read: ddio_read_misses / reads
      write: (ddio_full_write_misses + partial_misses) / (full + partial)
      full_write: ddio_full_write_misses / full
      partial_write: partial_misses / partial
  ddio_requests_per_second:
    title: Lines/s
    help: Device requests per second. Use this as the weight when you average the miss ratios.
    label: request
    formulas: {read: reads / seconds, write: (full + partial) / seconds}
variants:
  # One filter, in config1, chooses the request for all of a unit's counters. So the three take turns.
  - requires: {cpus: [skylake-sp, cascadelake-sp]}
    events:
      ddio_read_hits: uncore_cha/event=0x35,umask=0x14,config1=0x43c3300000000/
      ddio_read_misses: uncore_cha/event=0x35,umask=0x24,config1=0x43c3300000000/
      ddio_full_write_hits: uncore_cha/event=0x35,umask=0x14,config1=0x4903300000000/
      ddio_full_write_misses: uncore_cha/event=0x35,umask=0x24,config1=0x4903300000000/
      ddio_ownership_hits: uncore_cha/event=0x35,umask=0x14,config1=0x4003300000000/
      ddio_ownership_misses: uncore_cha/event=0x35,umask=0x24,config1=0x4003300000000/
    terms:
      reads: ddio_read_hits + ddio_read_misses
      full: ddio_full_write_hits + ddio_full_write_misses
      partial: ddio_ownership_hits + ddio_ownership_misses
      partial_misses: ddio_ownership_misses
  - requires: {cpus: [icelake-sp, sapphirerapids, emeraldrapids, graniterapids]}
    events:
      ddio_reads: uncore_cha/event=0x35,umask=0xc8f3ff04/
      ddio_read_misses: uncore_cha/event=0x35,umask=0xc8f3fe04/
      ddio_full_writes: uncore_cha/event=0x35,umask=0xcc43ff04/
      ddio_full_write_misses: uncore_cha/event=0x35,umask=0xcc43fe04/
      ddio_partial_writes: uncore_cha/event=0x35,umask=0xcd43ff04/
      ddio_partial_write_misses: uncore_cha/event=0x35,umask=0xcd43fe04/
      ddio_ownership_requests: uncore_cha/event=0x35,umask=0xc803ff04/
      ddio_ownership_misses: uncore_cha/event=0x35,umask=0xc803fe04/
footer: |
  Write misses mean that a NIC's receive buffers have outgrown the part of the cache that devices
  may fill: use smaller rings or fewer buffers. Read misses mean that packets are evicted from the
  cache before they are sent.
