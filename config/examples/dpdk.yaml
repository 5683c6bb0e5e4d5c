# yaml-language-server: $schema=../schema/exporter.json
# Load and cost per packet for each worker of a DPDK program. Run the exporter as DPDK's user, or
# with CAP_DAC_OVERRIDE, because the folders of DPDK's telemetry socket have mode 0700.
targets:
  forwarder:
    threads:
      process: dpdk-testpmd
      # DPDK names its worker threads lcore-worker-N up to release 22.07, rte-worker-N up to 23.07,
      # and dpdk-workerN after that. N is the lcore's number.
      thread: "lcore-worker-.*|rte-worker-.*|dpdk-worker.*"
    # worker-load needs DPDK 23.03 or later. Start testpmd with --record-core-cycles.
    # interruptions needs BPF, which the systemd drop-in bpf.conf allows.
    bundles: [worker-load, inst-and-clock, packet-cost, interruptions]
    packets:
      dpdk:
        # The exporter finds the program's socket automatically. To set the path yourself, replace
        # rte with the program's --file-prefix:
        # socket: /var/run/dpdk/rte/dpdk_telemetry.v2
        #
        # With one worker, nothing more is needed. With several, you get one cost per packet for all
        # of them together, as pmu_target_*. To get a figure for each worker, list the port:queue
        # pairs that it polls (in testpmd, "show config fwd" prints them):
        # queues: {dpdk-worker1: ["0:0", "1:0"], dpdk-worker2: ["0:1", "1:1"]}
