# Sources beside the core PMU. The kernel names their events, and sysfs decides on a real machine.
# These entries let --cpu answer for another, and tell a typo from an event that is not offered.
sources:
  msr:
    description: Free-running model-specific registers of x86 CPUs.
    format: {event: "config:0-63"}
    events:
      tsc: {description: Ticks of the time-stamp counter., code: event=0x00}
      aperf:
        description: Cycles at the actual frequency while not halted.
        code: event=0x01
        cpus: [sandybridge-cores, big-cores, atom-cores, early-atom-cores, zen]
      mperf:
        description: Cycles at the base frequency while not halted.
        code: event=0x02
        cpus: [sandybridge-cores, big-cores, atom-cores, early-atom-cores, zen]
      smi:
        description: System management interrupts.
        code: event=0x04
        cpus: [sandybridge-cores, big-cores]
  power:
    description: Energy meters of the package (RAPL).
    # Older kernels, such as 6.1, list a CPU for each die. Only on Intel has each die a meter of its own.
    per_package_on: [AuthenticAMD, HygonGenuine]
    uncore: true
    format: {event: "config:0-7"}
    events:
      energy-pkg:
        description: Joules used by the package.
        code: event=0x02
        scale: &joules 2.3283064365386962890625e-10
        # The driver lacks Rocket Lake. On Xeon 6 the source comes from intel_rapl_tpmi.
        cpus:
          [haswell-cores, skylake-cores, icelake-sp, icelake, tigerlake, goldencove-cores, gracemont-cores,
           meteorlake, sierraforest, denverton, sandybridge-cores, zen]
      energy-ram:
        description: Joules used by the package's memory.
        code: event=0x03
        scale: *joules
        cpus:
          [sandybridge-cores, haswell-cores, skylake-sp, cascadelake-sp, icelake-sp, sapphirerapids, emeraldrapids,
           graniterapids, sierraforest]
  cstate_core:
    description: Time that a core spends in each idle state, in ticks of the time-stamp counter.
    uncore: true
    format: {event: "config:0-63"}
    events:
      c1-residency: {description: Ticks in core C1., code: event=0x00, cpus: [icelake-sp, goldencove-cores, crestmont-cores, alderlake-n, early-atom-cores]}
      c3-residency: {description: Ticks in core C3., code: event=0x01, cpus: [sandybridge-cores, haswell-cores, skylake-cores, early-atom-cores]}
      c6-residency: {description: Ticks in core C6., code: event=0x02, cpus: [sandybridge-cores, big-cores, crestmont-cores, alderlake-n, early-atom-cores]}
      c7-residency:
        description: Ticks in core C7.
        code: event=0x03
        cpus:
          [sandybridge-cores, haswell-cores, skylake-cores, icelake, tigerlake, rocketlake, alderlake, raptorlake,
           meteorlake, alderlake-n]
  cstate_pkg:
    description: Time that a package spends in each idle state, in ticks of the time-stamp counter.
    other_name: cstate_die   # Where a package has several dies.
    uncore: true
    format: {event: "config:0-63"}
    events:
      c2-residency: {description: Ticks in package C2., code: event=0x00, cpus: &packages [sandybridge-cores, big-cores, sierraforest, alderlake-n, early-atom-cores]}
      c3-residency: {description: Ticks in package C3., code: event=0x01, cpus: &early [sandybridge-cores, haswell-cores, skylake-cores, icelake, tigerlake, rocketlake]}
      c6-residency: {description: Ticks in package C6., code: event=0x02, cpus: *packages}
      c7-residency: {description: Ticks in package C7., code: event=0x03, cpus: *early}
  uncore_imc:
    description: Intel's memory controllers.
    uncore: true
    counters: 4
    format: {event: "config:0-7", umask: "config:8-15", edge: "config:18", inv: "config:23", thresh: "config:24-31"}
    layouts: [{cpus: [sapphirerapids, emeraldrapids, graniterapids], format: {umask: "config:8-15,32-55"}}]
    cpus: &xeon6 [graniterapids, sierraforest, clearwaterforest, grandridge]
    events:
      cas_count_read:
        description: MiB read from memory.
        scale: &line 6.103515625e-5
        codes:
          event=0x04,umask=0x03: [sandybridge-cores, haswell-cores, skylake-sp, cascadelake-sp]
          event=0x04,umask=0x0f: [icelake-sp, snowridge]
          event=0x05,umask=0xcf: [sapphirerapids, emeraldrapids]
      cas_count_write:
        description: MiB written to memory.
        scale: *line
        codes:
          event=0x04,umask=0x0c: [sandybridge-cores, haswell-cores, skylake-sp, cascadelake-sp]
          event=0x04,umask=0x30: [icelake-sp, snowridge]
          event=0x05,umask=0xf0: [sapphirerapids, emeraldrapids]
      cas_count_read_sch0:
        {description: MiB read on sub-channel 0., scale: *line, code: "event=0x05,umask=0xcf", cpus: *xeon6}
      cas_count_read_sch1:
        {description: MiB read on sub-channel 1., scale: *line, code: "event=0x06,umask=0xcf", cpus: *xeon6}
      cas_count_write_sch0:
        {description: MiB written on sub-channel 0., scale: *line, code: "event=0x05,umask=0xf0", cpus: *xeon6}
      cas_count_write_sch1:
        {description: MiB written on sub-channel 1., scale: *line, code: "event=0x06,umask=0xf0", cpus: *xeon6}
      data_reads:
        {description: MiB read from memory., scale: *line, code: event=0x01, cpus: &clients [skylake-client, icelake, rocketlake]}
      data_writes: {description: MiB written to memory., scale: *line, code: event=0x02, cpus: *clients}
  uncore_imc_free_running:
    description: Free-running counters of Intel's memory controllers.
    uncore: true
    format: {event: "config:0-7", umask: "config:8-15"}
    events:
      data_read:
        {description: MiB read from memory., scale: *line, code: "event=0xff,umask=0x20", cpus: &lakes [tigerlake, alderlake, raptorlake, alderlake-n, meteorlake]}
      data_write: {description: MiB written to memory., scale: *line, code: "event=0xff,umask=0x30", cpus: *lakes}
  amd_umc:
    description: AMD's memory controllers.
    advice: run modprobe amd_uncore, on Linux 6.7 or later
    # Before June 2025 the driver lets its 48-bit counters stick at their end, after five busy days.
    reopen_after: 24h
    uncore: true
    counters: 4
    format: {event: "config:0-7", rdwrmask: "config:8-9"}
    cpus: [zen4, zen5]
# The tracepoints of the shipped bundles. Each kernel numbers them in its own way.
tracepoints:
  [ipi:ipi_entry, irq:irq_handler_entry, irq:softirq_entry, irq_vectors:call_function_entry,
   irq_vectors:call_function_single_entry, irq_vectors:irq_work_entry, irq_vectors:local_timer_entry,
   irq_vectors:reschedule_entry, irq_vectors:thermal_apic_entry, raw_syscalls:sys_enter, tlb:tlb_flush]
