# yaml-language-server: $schema=schema/exporter.json
# The configuration that applies without --config.file. docs/configuration.md lists every key.

min_interval: 1s         # Scrapes closer together share one reading.
window: 10s              # The least time that a ratio covers.
discovery_interval: 2s   # How often to look for new threads, cgroups and CPUs.

targets:
  host:
    cpus: all
    bundles: [inst-and-clock, core-power, scheduler, page-faults]
