# yaml-language-server: $schema=../schema/exporter.json
# Cost for each region of any program that uses the probe, and for each graph node of a VPP with
# the plugin. Scraping these interrupts no CPU.
targets:
  graph:
    regions: {process: ".*"}   # Any local user may then have their own threads counted.
    max_overhead: 2%           # Without this, the probe reads its counters at every call.
    bundles: [inst-and-clock]  # Without a hardware PMU: packet-cost.
