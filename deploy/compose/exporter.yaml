# yaml-language-server: $schema=../../config/schema/exporter.json
targets:
  host:
    cpus: all
    bundles: [cpu-time, inst-and-clock, core-power, scheduler, page-faults]
    give_up: [core-power]
  services:
    cgroups: ["system.slice/*"]
    bundles: [cpu-time, cpu-neighbours, inst-and-clock, scheduler, page-faults]
  sockets:
    uncore: all
    bundles: [memory-bandwidth, energy]
