# yaml-language-server: $schema=../schema/bundle.json
description: Bytes that each PCIe stack moves between its devices and the host.
scopes: [uncore]
counters:
  device_read_bytes: {scale: 4, help: "Bytes that devices read from memory, as a NIC does to transmit."}
  device_write_bytes: {scale: 4, help: "Bytes that devices write to memory, as a NIC does to receive."}
  mmio_read_bytes: {scale: 4, help: Bytes that cores read from devices.}
  mmio_write_bytes: {scale: 4, help: Bytes that cores write to devices.}
  stack0_local_read_bytes: {scale: 64, help: Bytes that the devices of AMD's stack 0 read from this socket's memory.}
  stack0_remote_read_bytes: {scale: 64, help: Bytes that the devices of AMD's stack 0 read from the other socket's memory.}
  stack0_local_write_bytes: {scale: 64, help: Bytes that the devices of AMD's stack 0 write to this socket's memory.}
  stack0_remote_write_bytes: {scale: 64, help: Bytes that the devices of AMD's stack 0 write to the other socket's memory.}
  stack1_local_read_bytes: {scale: 64, help: Bytes that the devices of AMD's stack 1 read from this socket's memory.}
  stack1_remote_read_bytes: {scale: 64, help: Bytes that the devices of AMD's stack 1 read from the other socket's memory.}
  stack1_local_write_bytes: {scale: 64, help: Bytes that the devices of AMD's stack 1 write to this socket's memory.}
  stack1_remote_write_bytes: {scale: 64, help: Bytes that the devices of AMD's stack 1 write to the other socket's memory.}
  stack2_local_read_bytes: {scale: 64, help: Bytes that the devices of AMD's stack 2 read from this socket's memory.}
  stack2_remote_read_bytes: {scale: 64, help: Bytes that the devices of AMD's stack 2 read from the other socket's memory.}
  stack2_local_write_bytes: {scale: 64, help: Bytes that the devices of AMD's stack 2 write to this socket's memory.}
  stack2_remote_write_bytes: {scale: 64, help: Bytes that the devices of AMD's stack 2 write to the other socket's memory.}
  stack3_local_read_bytes: {scale: 64, help: Bytes that the devices of AMD's stack 3 read from this socket's memory.}
  stack3_remote_read_bytes: {scale: 64, help: Bytes that the devices of AMD's stack 3 read from the other socket's memory.}
  stack3_local_write_bytes: {scale: 64, help: Bytes that the devices of AMD's stack 3 write to this socket's memory.}
  stack3_remote_write_bytes: {scale: 64, help: Bytes that the devices of AMD's stack 3 write to the other socket's memory.}
terms: {device_reads: device_read_bytes, device_writes: device_write_bytes}
metrics:
  pcie_bytes_per_second:
    title: Bytes/s
    help: >-
      Bytes of payload per second. On Intel, each PCIe stack is a unit with its own series. On AMD, the four stacks are
      summed.
    label: direction
    formulas:
      device_read: device_reads / seconds
      device_write: device_writes / seconds
      mmio_read: mmio_read_bytes / seconds
      mmio_write: mmio_write_bytes / seconds
  pcie_stack_read_bytes_per_second:
    title: Read/s
    help: Bytes that the devices of one of AMD's stacks read from memory per second.
    label: stack
    formulas:
      "0": (stack0_local_read_bytes + stack0_remote_read_bytes) / seconds
      "1": (stack1_local_read_bytes + stack1_remote_read_bytes) / seconds
      "2": (stack2_local_read_bytes + stack2_remote_read_bytes) / seconds
      "3": (stack3_local_read_bytes + stack3_remote_read_bytes) / seconds
  pcie_stack_write_bytes_per_second:
    title: Written/s
    help: Bytes that the devices of one of AMD's stacks write to memory per second.
    label: stack
    formulas:
      "0": (stack0_local_write_bytes + stack0_remote_write_bytes) / seconds
      "1": (stack1_local_write_bytes + stack1_remote_write_bytes) / seconds
      "2": (stack2_local_write_bytes + stack2_remote_write_bytes) / seconds
      "3": (stack3_local_write_bytes + stack3_remote_write_bytes) / seconds
variants:
  # ch_mask has a bit for each port of the stack.
  - requires: {cpus: [skylake-sp, cascadelake-sp]}
    events:
      device_read_bytes: uncore_iio/event=0x83,umask=0x04,ch_mask=0x0f,fc_mask=0x07/
      device_write_bytes: uncore_iio/event=0x83,umask=0x01,ch_mask=0x0f,fc_mask=0x07/
      mmio_read_bytes: uncore_iio/event=0xc0,umask=0x04,ch_mask=0x0f,fc_mask=0x07/
      mmio_write_bytes: uncore_iio/event=0xc0,umask=0x01,ch_mask=0x0f,fc_mask=0x07/
  - requires: {cpus: [icelake-sp, sapphirerapids, emeraldrapids, graniterapids]}
    events:
      device_read_bytes: uncore_iio/event=0x83,umask=0x04,ch_mask=0xff,fc_mask=0x07/
      device_write_bytes: uncore_iio/event=0x83,umask=0x01,ch_mask=0xff,fc_mask=0x07/
      mmio_read_bytes: uncore_iio/event=0xc0,umask=0x04,ch_mask=0xff,fc_mask=0x07/
      mmio_write_bytes: uncore_iio/event=0xc0,umask=0x01,ch_mask=0xff,fc_mask=0x07/
  # EPYC 9004 and 8004. A Ryzen with the same cores has another fabric.
  - requires: {cpus: [AuthenticAMD-25-10, AuthenticAMD-25-11, AuthenticAMD-25-A0]}
    events:
      stack0_local_read_bytes: amd_df/event=0x81f,umask=0x7fe/
      stack0_remote_read_bytes: amd_df/event=0x81f,umask=0xbfe/
      stack0_local_write_bytes: amd_df/event=0x81f,umask=0x7ff/
      stack0_remote_write_bytes: amd_df/event=0x81f,umask=0xbff/
      stack1_local_read_bytes: amd_df/event=0x85f,umask=0x7fe/
      stack1_remote_read_bytes: amd_df/event=0x85f,umask=0xbfe/
      stack1_local_write_bytes: amd_df/event=0x85f,umask=0x7ff/
      stack1_remote_write_bytes: amd_df/event=0x85f,umask=0xbff/
      stack2_local_read_bytes: amd_df/event=0x89f,umask=0x7fe/
      stack2_remote_read_bytes: amd_df/event=0x89f,umask=0xbfe/
      stack2_local_write_bytes: amd_df/event=0x89f,umask=0x7ff/
      stack2_remote_write_bytes: amd_df/event=0x89f,umask=0xbff/
      stack3_local_read_bytes: amd_df/event=0x8df,umask=0x7fe/
      stack3_remote_read_bytes: amd_df/event=0x8df,umask=0xbfe/
      stack3_local_write_bytes: amd_df/event=0x8df,umask=0x7ff/
      stack3_remote_write_bytes: amd_df/event=0x8df,umask=0xbff/
    terms:
      device_reads: >-
        stack0_local_read_bytes + stack0_remote_read_bytes + stack1_local_read_bytes + stack1_remote_read_bytes +
        stack2_local_read_bytes + stack2_remote_read_bytes + stack3_local_read_bytes + stack3_remote_read_bytes
      device_writes: >-
        stack0_local_write_bytes + stack0_remote_write_bytes + stack1_local_write_bytes + stack1_remote_write_bytes +
        stack2_local_write_bytes + stack2_remote_write_bytes + stack3_local_write_bytes + stack3_remote_write_bytes
footer: |
  A 16-lane link carries at most 16 GB/s each way on PCIe 3, and each later generation doubles that.
  Small packets reach about half of the maximum. A core stalls for each MMIO read, so a dataplane
  should make no such reads.
