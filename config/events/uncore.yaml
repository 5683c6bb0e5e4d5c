# Uncore units whose events the kernel does not name, with their terms as Linux 6.12 has them. These
# entries let --cpu answer for another CPU. On a real machine sysfs decides.
sources:
  uncore_cha: &box
    description: Intel's slices of the last-level cache, with their home agents.
    uncore: true
    counters: 4
    cpus: &xeons
      [skylake-sp, cascadelake-sp, icelake-sp, sapphirerapids, emeraldrapids, graniterapids, sierraforest,
       clearwaterforest, grandridge]
    format: {event: "config:0-7", umask: "config:8-15", edge: "config:18", inv: "config:23", thresh: "config:24-31"}
    layouts:
      - {cpus: [icelake-sp], format: {umask: "config:8-15,32-57"}}
      - cpus: &rapids [sapphirerapids, emeraldrapids, graniterapids, sierraforest, clearwaterforest, grandridge]
        format: {umask: "config:8-15,32-63"}
  uncore_cbox:
    <<: *box
    description: Intel's slices of the last-level cache, before Skylake.
    cpus: [haswell-cores]
    layouts:
      - cpus: [haswell-cores]
        format:
          tid_en: config:19
          filter_tid: config1:0-5
          filter_link: config1:6-8
          filter_state: config1:17-23
          filter_nid: config1:32-47
          filter_opc: config1:52-60
          filter_c6: config1:61
          filter_nc: config1:62
          filter_isoc: config1:63
  uncore_iio:
    <<: *box
    description: Intel's PCIe stacks.
    layouts:
      - {cpus: *xeons, format: {thresh: "config:24-35", ch_mask: "config:36-47", fc_mask: "config:48-50"}}
      - {cpus: [skylake-sp, cascadelake-sp], format: {ch_mask: "config:36-43", fc_mask: "config:44-46"}}
  uncore_upi:
    <<: *box
    description: Intel's links between sockets.
    layouts:
      - {cpus: *xeons, format: &wide {umask: "config:8-15,32-55"}}
      - {cpus: [skylake-sp, cascadelake-sp], format: {umask: "config:8-15,32-43,45-55"}}
  uncore_irp: &plain
    <<: *box
    description: Intel's caches between a PCIe stack and the mesh.
    counters: 2
    layouts: [{cpus: *rapids, format: *wide}]
  uncore_m2m:
    <<: *box
    description: Intel's links from the mesh to the memory controllers.
    cpus: [skylake-sp, cascadelake-sp, icelake-sp, sapphirerapids, emeraldrapids]
    layouts: [{cpus: [icelake-sp], format: {umask: "config:8-15,32-39"}}, {cpus: *rapids, format: *wide}]
  uncore_b2cmi:
    <<: *plain
    description: Intel's links from the mesh to the memory controllers, from Xeon 6.
    counters: 4
    cpus: [graniterapids, sierraforest, clearwaterforest, grandridge]
  uncore_m2pcie: {<<: *plain, description: Intel's links from the mesh to the PCIe stacks., counters: 4}
  uncore_m3upi: {<<: *plain, description: Intel's links from the mesh to the other sockets., counters: 3}
  uncore_ubox: {<<: *box, description: Intel's router of interrupts., counters: 2, layouts: []}
  uncore_pcu: {<<: *box, description: Intel's power controllers., layouts: []}
  amd_df:
    description: AMD's data fabric, which joins cores, memory, devices and sockets.
    advice: run modprobe amd_uncore
    uncore: true
    counters: 16
    cpus: [zen]
    format: {event: "config:0-7,32-37", umask: "config:8-15,24-27"}
    layouts: [{cpus: [zen1, zen2, zen3], counters: 4, format: {event: "config:0-7,32-35,59-60", umask: "config:8-15"}}]
  amd_l3:
    description: AMD's level 3 caches.
    advice: run modprobe amd_uncore
    uncore: true
    counters: 6
    cpus: [zen]
    layouts: [{cpus: [zen1, zen2], format: {slicemask: "config:48-51", threadmask: "config:56-63"}}]
    format:
      event: config:0-7
      umask: config:8-15
      coreid: config:42-44
      enallslices: config:46
      enallcores: config:47
      sliceid: config:48-50
      threadmask: config:56-57
