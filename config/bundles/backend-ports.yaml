description: How busy the execution ports are.
scopes: [cpu, thread, cgroup, region]
counters:
  port_base_cycles: {help: Core cycles. From Ice Lake they are shared out among busy SMT siblings.}
  port0_operations: {help: Micro-operations sent to port 0.}
  port1_operations: {help: Micro-operations sent to port 1.}
  port5_operations: {help: "Micro-operations sent to port 5, and from Golden Cove to port 11."}
  port6_operations: {help: Micro-operations sent to port 6.}
  load_port_operations: {optional: true, help: Micro-operations sent to the load ports.}
  store_data_operations: {optional: true, help: Micro-operations sent to the ports for stored data.}
  store_address_operations: {optional: true, help: Micro-operations sent to the ports for store addresses.}
terms: {fives: 1, loaders: 2}
metrics:
  port_utilization_ratio:
    title: Port
    help: Share of the port's capacity that is used.
    percent: true
    label: port
    formulas:
      "0": port0_operations / port_base_cycles
      "1": port1_operations / port_base_cycles
      "5": port5_operations / (fives * port_base_cycles)
      "6": port6_operations / port_base_cycles
      load: load_port_operations / (loaders * port_base_cycles)
      store: (store_data_operations + store_address_operations) / (4 * port_base_cycles)
variants:
  - requires: {cpus: [haswell-cores, skylake-cores]}
    events:
      port_base_cycles: CPU_CLK_UNHALTED.THREAD_P
      port0_operations: UOPS_DISPATCHED_PORT.PORT_0
      port1_operations: UOPS_DISPATCHED_PORT.PORT_1
      port5_operations: UOPS_DISPATCHED_PORT.PORT_5
      port6_operations: UOPS_DISPATCHED_PORT.PORT_6
  - requires: {cpus: [icelake-cores]}
    events: &icelake
      port_base_cycles: CPU_CLK_UNHALTED.DISTRIBUTED
      port0_operations: UOPS_DISPATCHED.PORT_0
      port1_operations: UOPS_DISPATCHED.PORT_1
      port5_operations: UOPS_DISPATCHED.PORT_5
      port6_operations: UOPS_DISPATCHED.PORT_6
      load_port_operations: UOPS_DISPATCHED.PORT_2_3
      store_data_operations: UOPS_DISPATCHED.PORT_4_9
      store_address_operations: UOPS_DISPATCHED.PORT_7_8
  - requires: {cpus: [goldencove-cores]}
    events:
      <<: *icelake
      port5_operations: UOPS_DISPATCHED.PORT_5_11
      load_port_operations: UOPS_DISPATCHED.PORT_2_3_10
    terms: {fives: 2, loaders: 3}
footer: |
  A port over 70% limits the code. Port 5 takes the vector shuffles, and port 6 the taken branches.
