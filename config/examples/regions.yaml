# yaml-language-server: $schema=../schema/exporter.json
# The cost of each code region in any program that uses the probe library, and of each graph node
# in a VPP that has the probe's plugin. Scraping regions interrupts no CPU.
targets:
  graph:
    regions: {process: ".*"}   # Matches any process, so any local user can have their threads counted.
    bundles: [inst-and-clock]  # Without a hardware PMU, use packet-cost.
