# yaml-language-server: $schema=../schema/exporter.json
# Cycles per packet on a host that forwards in the kernel. All of a CPU's work is charged to the
# packets that it receives, so select only CPUs that do little else.
targets:
  firewall:
    cpus: all   # Better: only the CPUs that serve the NIC's interrupts, such as 4-7.
    bundles: [inst-and-clock, scheduler]
    packets: kernel
