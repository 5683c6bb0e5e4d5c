# yaml-language-server: $schema=../schema/exporter.json
# Load and cost per packet for each worker of a DPDK program. Run the exporter as DPDK's user, or
# with CAP_DAC_OVERRIDE: the socket's folders have mode 0700.
targets:
  forwarder:
    threads:
      process: dpdk-testpmd
      # lcore-worker-N up to 22.07, rte-worker-N up to 23.07, dpdk-workerN since. N is the lcore.
      thread: "lcore-worker-.*|rte-worker-.*|dpdk-worker.*"
    # worker-load needs DPDK 23.03, and testpmd's --record-core-cycles.
    bundles: [worker-load, inst-and-clock, packet-cost]
    packets:
      dpdk:
        # The program's socket is found by itself. To name it, where rte is the --file-prefix:
        # socket: /var/run/dpdk/rte/dpdk_telemetry.v2
        #
        # With one worker this is enough. With more, the cost per packet is one figure for all, as
        # pmu_target_*. For a figure each, say which port:queue each polls (testpmd: show config fwd):
        # queues: {dpdk-worker1: ["0:0", "1:0"], dpdk-worker2: ["0:1", "1:1"]}
