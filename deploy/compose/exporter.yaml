# yaml-language-server: $schema=../../config/schema/exporter.json
targets:
  host:
    cpus: all
    bundles: [inst-and-clock, core-power, scheduler, page-faults]
  services:
    cgroups: ["system.slice/*"]
    bundles: [inst-and-clock, scheduler, page-faults]
  sockets:
    uncore: all
    bundles: [memory-bandwidth, energy]
