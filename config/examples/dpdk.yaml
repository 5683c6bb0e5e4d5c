# Cost per packet for each worker of a DPDK program. Run the exporter as DPDK's user, or with
# CAP_DAC_OVERRIDE: the socket's folders have mode 0700.
targets:
  forwarder:
    threads:
      process: dpdk-testpmd
      # lcore-worker-N up to 22.07, rte-worker-N up to 23.07, dpdk-workerN since. N is the lcore.
      thread: "lcore-worker-.*|rte-worker-.*|dpdk-worker.*"
    bundles: [inst-and-clock, packet-cost]
    packets:
      dpdk:
        socket: /var/run/dpdk/rte/dpdk_telemetry.v2   # rte is the program's --file-prefix.
        # With one worker this is enough. With more it gives one figure for all, as pmu_target_*.
        # For a figure each, say which port:queue each polls (testpmd: show config fwd):
        # queues: {dpdk-worker1: ["0:0", "1:0"], dpdk-worker2: ["0:1", "1:1"]}
