# Cost per packet for each VPP worker. Put the exporter's user in the group of stats.sock.
targets:
  router:
    threads: {process: vpp_main, thread: "vpp_wk_.*"}   # A VPP without workers: thread: vpp_main
    bundles: [inst-and-clock, packet-cost]
    packets:
      vpp:
        socket: /run/vpp/stats.sock
        # VPP counts a packet again on each subinterface, bond or tunnel. If you have those, name
        # the physical interfaces:
        # interfaces: [".*Ethernet[0-9a-f]+/[0-9a-f]+/[0-9]+"]
