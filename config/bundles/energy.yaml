# yaml-language-server: $schema=../schema/bundle.json
description: Energy used by each package and by its memory.
scopes: [uncore]
counters:
  package_joules: {event: power/energy-pkg/, help: Energy used by the package.}
  dram_joules: {optional: true, help: Energy used by the package's memory.}
metrics:
  power_watts:
    title: Watts
    help: Power drawn by the package or by its memory, as the label says.
    label: part
    formulas: {package: package_joules / seconds, dram: dram_joules / seconds}
variants:
  # Client CPUs also offer the energy meter for memory, but often leave it at zero.
  - requires:
      cpus:
        [sandybridge-cores, haswell-cores, skylake-sp, cascadelake-sp, icelake-sp, sapphirerapids, emeraldrapids,
         graniterapids, sierraforest]
    events: {dram_joules: power/energy-ram/}
  # The kernel offers this meter, with its unit, only on the CPUs that it knows to have it.
  - {requires: {vendor: [intel, amd]}}
checks:
  a package draws power: {workload: sleeps, metric: power_watts, label_value: package, min: 0.1, max: 1500}
footer: |
  A package that has reached its rated power lowers its frequency to stay within that limit. The
  bundle frequency shows whether this happens.
