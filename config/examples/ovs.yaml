# yaml-language-server: $schema=../schema/exporter.json
# Load and cost per packet for each polling thread of Open vSwitch, and what disturbs their cores.
# The exporter needs write access to the socket of ovs-vswitchd, as ovs-appctl does.
targets:
  switch:
    cpus: 1   # The CPUs in other_config:pmd-cpu-mask, such as 2-5.
    bundles: [worker-load, inst-and-clock, core-noise]
    packets: {ovs: {socket: "/var/run/openvswitch/ovs-vswitchd.*.ctl"}}
