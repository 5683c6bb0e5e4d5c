# yaml-language-server: $schema=../schema/exporter.json
# The cost of each code region in the probe's example program, and of each graph node in a VPP that
# has the probe's plugin. Scraping regions interrupts no CPU.
targets:
  graph:
    # Name your own program here, by the first 15 bytes of its name. Under ".*", the status cannot
    # show a program whose seccomp filter keeps its probe from starting.
    regions: {process: "pipeline_exampl|vpp_main"}
    bundles: [inst-and-clock]  # Without a hardware PMU, use packet-cost.
