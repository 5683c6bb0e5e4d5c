# yaml-language-server: $schema=../schema/bundle.json
description: Traffic on each link between sockets (Intel's UPI or AMD's xGMI).
scopes: [uncore]
counters:
  # Nine flits carry one cache line.
  link_transmit_bytes: {scale: &flit 7.111111111111111, help: Bytes of data sent to the other socket.}
  link_receive_bytes: {scale: *flit, help: Bytes of data received from the other socket.}
  link0_transmit_bytes: {scale: 64, help: Bytes of data sent on AMD's link 0.}
  link1_transmit_bytes: {scale: 64, help: Bytes of data sent on AMD's link 1.}
  link2_transmit_bytes: {scale: 64, help: Bytes of data sent on AMD's link 2.}
  link3_transmit_bytes: {scale: 64, help: Bytes of data sent on AMD's link 3.}
  link4_transmit_bytes: {scale: 64, help: Bytes of data sent on AMD's link 4.}
  link5_transmit_bytes: {scale: 64, help: Bytes of data sent on AMD's link 5.}
  link6_transmit_bytes: {scale: 64, help: Bytes of data sent on AMD's link 6.}
  link7_transmit_bytes: {scale: 64, help: Bytes of data sent on AMD's link 7.}
terms: {transmitted: link_transmit_bytes}
metrics:
  socket_link_bytes_per_second:
    title: Bytes/s
    help: >-
      Bytes of data per second. On Intel, each link is a unit with its own series. On AMD, the links are summed, and
      only sent data is counted.
    label: direction
    formulas: {transmit: transmitted / seconds, receive: link_receive_bytes / seconds}
  socket_link_transmit_bytes_per_second:
    title: Sent/s
    help: Bytes of data that one of AMD's links sends per second.
    label: link
    formulas:
      "0": link0_transmit_bytes / seconds
      "1": link1_transmit_bytes / seconds
      "2": link2_transmit_bytes / seconds
      "3": link3_transmit_bytes / seconds
      "4": link4_transmit_bytes / seconds
      "5": link5_transmit_bytes / seconds
      "6": link6_transmit_bytes / seconds
      "7": link7_transmit_bytes / seconds
variants:
  - requires: {cpus: [skylake-sp, cascadelake-sp, icelake-sp, sapphirerapids, emeraldrapids, graniterapids]}
    events:
      link_transmit_bytes: uncore_upi/event=0x02,umask=0x0f/
      link_receive_bytes: uncore_upi/event=0x03,umask=0x0f/
  # EPYC 9004 and 8004. A Ryzen with the same cores has another fabric.
  - requires: {cpus: [AuthenticAMD-25-10, AuthenticAMD-25-11, AuthenticAMD-25-A0]}
    events:
      link0_transmit_bytes: amd_df/event=0xb5f,umask=0xf3e/
      link1_transmit_bytes: amd_df/event=0xb9f,umask=0xf3e/
      link2_transmit_bytes: amd_df/event=0xbdf,umask=0xf3e/
      link3_transmit_bytes: amd_df/event=0xc1f,umask=0xf3e/
      link4_transmit_bytes: amd_df/event=0xc5f,umask=0xf3e/
      link5_transmit_bytes: amd_df/event=0xc9f,umask=0xf3e/
      link6_transmit_bytes: amd_df/event=0xcdf,umask=0xf3e/
      link7_transmit_bytes: amd_df/event=0xd1f,umask=0xf3e/
    terms:
      transmitted: >-
        link0_transmit_bytes + link1_transmit_bytes + link2_transmit_bytes + link3_transmit_bytes +
        link4_transmit_bytes + link5_transmit_bytes + link6_transmit_bytes + link7_transmit_bytes
footer: |
  Link traffic that grows with the packet rate means that a NIC, its buffers and its worker are not
  all on the same socket.
