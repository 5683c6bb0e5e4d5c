# yaml-language-server: $schema=../schema/bundle.json
description: Reads of each socket's memory, split into local reads and reads from another socket.
scopes: [uncore]
sum: socket
split: true
counters:
  local_memory_reads: {help: Cache lines of this socket's memory that were read from within the socket.}
  remote_memory_reads: {help: Cache lines of this socket's memory that another socket read.}
  channel0_local_reads: {help: Cache lines of AMD's memory channel 0 that this socket's cores read.}
  channel0_remote_reads: {help: Cache lines of AMD's memory channel 0 that the other socket's cores read.}
  channel1_local_reads: {help: Cache lines of AMD's memory channel 1 that this socket's cores read.}
  channel1_remote_reads: {help: Cache lines of AMD's memory channel 1 that the other socket's cores read.}
  channel2_local_reads: {help: Cache lines of AMD's memory channel 2 that this socket's cores read.}
  channel2_remote_reads: {help: Cache lines of AMD's memory channel 2 that the other socket's cores read.}
  channel3_local_reads: {help: Cache lines of AMD's memory channel 3 that this socket's cores read.}
  channel3_remote_reads: {help: Cache lines of AMD's memory channel 3 that the other socket's cores read.}
  channel4_local_reads: {help: Cache lines of AMD's memory channel 4 that this socket's cores read.}
  channel4_remote_reads: {help: Cache lines of AMD's memory channel 4 that the other socket's cores read.}
  channel5_local_reads: {help: Cache lines of AMD's memory channel 5 that this socket's cores read.}
  channel5_remote_reads: {help: Cache lines of AMD's memory channel 5 that the other socket's cores read.}
  channel6_local_reads: {help: Cache lines of AMD's memory channel 6 that this socket's cores read.}
  channel6_remote_reads: {help: Cache lines of AMD's memory channel 6 that the other socket's cores read.}
  channel7_local_reads: {help: Cache lines of AMD's memory channel 7 that this socket's cores read.}
  channel7_remote_reads: {help: Cache lines of AMD's memory channel 7 that the other socket's cores read.}
  channel8_local_reads: {help: Cache lines of AMD's memory channel 8 that this socket's cores read.}
  channel8_remote_reads: {help: Cache lines of AMD's memory channel 8 that the other socket's cores read.}
  channel9_local_reads: {help: Cache lines of AMD's memory channel 9 that this socket's cores read.}
  channel9_remote_reads: {help: Cache lines of AMD's memory channel 9 that the other socket's cores read.}
  channel10_local_reads: {help: Cache lines of AMD's memory channel 10 that this socket's cores read.}
  channel10_remote_reads: {help: Cache lines of AMD's memory channel 10 that the other socket's cores read.}
  channel11_local_reads: {help: Cache lines of AMD's memory channel 11 that this socket's cores read.}
  channel11_remote_reads: {help: Cache lines of AMD's memory channel 11 that the other socket's cores read.}
  sampled_near_misses: {help: Sampled level 3 misses that memory of the core's own NUMA node served.}
  sampled_far_misses: {help: Sampled level 3 misses that memory of another NUMA node served.}
terms: {local: local_memory_reads, remote: remote_memory_reads}
metrics:
  numa_remote_read_ratio:
    title: Remote
    help: Share of the reads of this socket's memory that come from another socket.
    percent: true
    formula: remote / (local + remote)
  numa_read_bytes_per_second:
    title: Bytes/s
    help: Bytes of this socket's memory that are read per second.
    label: reader
    formulas: {local: 64 * local / seconds, remote: 64 * remote / seconds}
  numa_far_miss_ratio:
    title: Far
    help: Share of this socket's reads from memory that go to another NUMA node, estimated from a sample.
    percent: true
    formula: sampled_far_misses / (sampled_near_misses + sampled_far_misses)
variants:
  - requires: {cpus: [skylake-sp, cascadelake-sp, icelake-sp, sapphirerapids, emeraldrapids, graniterapids]}
    events:
      local_memory_reads: uncore_cha/event=0x50,umask=0x01/
      remote_memory_reads: uncore_cha/event=0x50,umask=0x02/
  # EPYC 9004 and 8004. A Ryzen with the same cores has another fabric.
  - requires: {cpus: [AuthenticAMD-25-10, AuthenticAMD-25-11, AuthenticAMD-25-A0]}
    events:
      channel0_local_reads: amd_df/event=0x1f,umask=0x7fe/
      channel0_remote_reads: amd_df/event=0x1f,umask=0xbfe/
      channel1_local_reads: amd_df/event=0x5f,umask=0x7fe/
      channel1_remote_reads: amd_df/event=0x5f,umask=0xbfe/
      channel2_local_reads: amd_df/event=0x9f,umask=0x7fe/
      channel2_remote_reads: amd_df/event=0x9f,umask=0xbfe/
      channel3_local_reads: amd_df/event=0xdf,umask=0x7fe/
      channel3_remote_reads: amd_df/event=0xdf,umask=0xbfe/
      channel4_local_reads: amd_df/event=0x11f,umask=0x7fe/
      channel4_remote_reads: amd_df/event=0x11f,umask=0xbfe/
      channel5_local_reads: amd_df/event=0x15f,umask=0x7fe/
      channel5_remote_reads: amd_df/event=0x15f,umask=0xbfe/
      channel6_local_reads: amd_df/event=0x19f,umask=0x7fe/
      channel6_remote_reads: amd_df/event=0x19f,umask=0xbfe/
      channel7_local_reads: amd_df/event=0x1df,umask=0x7fe/
      channel7_remote_reads: amd_df/event=0x1df,umask=0xbfe/
      channel8_local_reads: amd_df/event=0x21f,umask=0x7fe/
      channel8_remote_reads: amd_df/event=0x21f,umask=0xbfe/
      channel9_local_reads: amd_df/event=0x25f,umask=0x7fe/
      channel9_remote_reads: amd_df/event=0x25f,umask=0xbfe/
      channel10_local_reads: amd_df/event=0x29f,umask=0x7fe/
      channel10_remote_reads: amd_df/event=0x29f,umask=0xbfe/
      channel11_local_reads: amd_df/event=0x2df,umask=0x7fe/
      channel11_remote_reads: amd_df/event=0x2df,umask=0xbfe/
    terms:
      local: >-
        channel0_local_reads + channel1_local_reads + channel2_local_reads + channel3_local_reads +
        channel4_local_reads + channel5_local_reads + channel6_local_reads + channel7_local_reads +
        channel8_local_reads + channel9_local_reads + channel10_local_reads + channel11_local_reads
      remote: >-
        channel0_remote_reads + channel1_remote_reads + channel2_remote_reads + channel3_remote_reads +
        channel4_remote_reads + channel5_remote_reads + channel6_remote_reads + channel7_remote_reads +
        channel8_remote_reads + channel9_remote_reads + channel10_remote_reads + channel11_remote_reads
  # Linux 6.12 has no table for this fabric. The caches see the reads from the other end.
  - requires: {cpus: [zen5]}
    events:
      sampled_near_misses: amd_l3/event=0xad,umask=0x01,enallcores=1,enallslices=1,sliceid=3,threadmask=3/
      sampled_far_misses: amd_l3/event=0xad,umask=0x02,enallcores=1,enallslices=1,sliceid=3,threadmask=3/
checks:
  # The units see all that the machine does, so the check has only a lower bound.
  flushed lines are read: {workload: cold-loads, formula: (local + remote) * workload.units / workload.steps, min: 0.8}
footer: |
  A remote read takes about 1.5 times as long as a local one. Over 10% of remote reads means that
  threads run on a different socket from their memory. Check the threads' CPU affinity, and the NUMA
  node of their hugepages.
