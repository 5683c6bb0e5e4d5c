# yaml-language-server: $schema=schema/exporter.json
# The configuration that applies without --config.file. docs/reference/keys.md lists every key.

min_interval: 1s         # Scrapes that come closer together than this share one reading of the counters.
window: 10s              # Ratios and rates, such as IPC, are computed over at least this much time.
discovery_interval: 2s   # How often to look for new threads, cgroups and CPUs.

targets:
  host:
    cpus: all
    bundles: [cpu-time, inst-and-clock, core-power, scheduler, page-faults]
    give_up: [core-power]   # On a CPU with too few counters it makes room, so that nothing takes turns.
