# yaml-language-server: $schema=../schema/exporter.json
# Load and cost per packet for each VPP worker and graph node. Put the exporter's user in the group
# that owns stats.sock, and add statseg { per-node-counters on } to VPP's startup.conf.
targets:
  router:
    threads: {process: vpp_main, thread: "vpp_wk_.*"}   # If VPP has no workers, use thread: vpp_main
    # interruptions needs BPF, which the systemd drop-in bpf.conf allows.
    bundles: [worker-load, inst-and-clock, packet-cost, interruptions]
    packets:
      vpp:
        socket: /run/vpp/stats.sock
        # Subinterfaces, bonds and tunnels are left out, since VPP counts a packet again on each.
        # To choose the interfaces yourself:
        # interfaces: [".*Ethernet[0-9a-f]+/[0-9a-f]+/[0-9]+"]
    # To see bursts as saturated_seconds, add update-interval 0.05 to VPP's statseg, and:
    # sample_interval: 50ms
  graph:
    nodes: {vpp: {socket: /run/vpp/stats.sock}}
    bundles: [worker-load]
  # Hardware counts for each graph node. This target needs the probe's VPP plugin: see docs/probe.md.
  probed:
    regions: {process: vpp_main}
    bundles: [inst-and-clock]   # Without a hardware PMU, use packet-cost.
