# yaml-language-server: $schema=../schema/bundle.json
description: How busy the execution ports are.
scopes: [cpu, thread, cgroup, region]
split: true
counters:
  port_base_cycles: {help: "Core cycles. From Ice Lake on, they are divided between busy SMT siblings."}
  port_crystal_ticks: {help: Ticks of the crystal clock while not halted.}
  port_lone_ticks: {help: Ticks of the crystal clock while the SMT sibling is halted.}
  port0_operations: {help: Micro-operations sent to port 0.}
  port1_operations: {help: Micro-operations sent to port 1.}
  port5_operations: {help: "Micro-operations sent to port 5, and from Golden Cove on also to port 11."}
  port6_operations: {help: Micro-operations sent to port 6.}
  load_port_operations: {optional: true, help: Micro-operations sent to the load ports.}
  store_data_operations: {optional: true, help: Micro-operations sent to the ports for stored data.}
  store_address_operations: {optional: true, help: Micro-operations sent to the ports for store addresses.}
terms: {capacity: port_base_cycles, port5: port5_operations / capacity, loaders: 2}
metrics:
  port_utilization_ratio:
    title: Port
    help: >-
      Share of the port's capacity that is used. When both SMT siblings are busy, each has half of the capacity. From
      Golden Cove on, ports 5 and 11 are counted together, so the value for 5 is an upper bound for either port, and
      5_11 is their mean.
    percent: true
    label: port
    formulas:
      "0": port0_operations / capacity
      "1": port1_operations / capacity
      "5": port5
      "5_11": port5_operations / capacity_of_two
      "6": port6_operations / capacity
      load: load_port_operations / (loaders * capacity)
      store: (store_data_operations + store_address_operations) / (4 * capacity)
variants:
  - requires: {cpus: [haswell-cores, skylake-cores], smt: false}
    events: &skylake
      port_base_cycles: CPU_CLK_UNHALTED.THREAD_P
      port0_operations: UOPS_DISPATCHED_PORT.PORT_0
      port1_operations: UOPS_DISPATCHED_PORT.PORT_1
      port5_operations: UOPS_DISPATCHED_PORT.PORT_5
      port6_operations: UOPS_DISPATCHED_PORT.PORT_6
  - requires: {cpus: [haswell-cores, skylake-cores], smt: true}
    events:
      <<: *skylake
      port_crystal_ticks: CPU_CLK_UNHALTED.REF_XCLK
      port_lone_ticks: CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE
    terms: {capacity: port_base_cycles / 2 * (1 + port_lone_ticks / port_crystal_ticks)}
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
    terms: {port5: "min(1, port5_operations / capacity)", capacity_of_two: 2 * capacity, loaders: 3}
categories:
  port_0:
    <<: &port {metric: port_utilization_ratio, parent: core_bound, share_of: its capacity, threshold: 70%}
    label_value: "0"
    help: Port 0 is full. It executes vector arithmetic and divisions.
    remedy: &wider Use wider vectors, or other instructions for the same work.
  port_1: {<<: *port, label_value: "1", help: Port 1 is full. It executes multiplications and vector arithmetic., remedy: *wider}
  port_5:
    <<: *port
    label_value: "5"
    requires: {cpus: [haswell-cores, skylake-cores, icelake-cores]}
    help: Port 5 is full. It executes vector shuffles.
    remedy: &shuffles Lay the data out so that it needs fewer shuffles.
  ports_5_and_11: {<<: *port, label_value: "5_11", help: Ports 5 and 11 are full. Port 5 executes vector shuffles., remedy: *shuffles}
  port_6: {<<: *port, label_value: "6", help: Port 6 is full. It executes taken branches., remedy: Unroll the hot loops.}
  load_ports: {<<: *port, label_value: load, help: The load ports are full., remedy: Use wider loads or keep more in registers.}
  store_ports: {<<: *port, label_value: store, help: The store ports are full., remedy: Use wider stores.}
checks:
  port 0: {workload: port0-operations, formula: port0_operations / workload.steps, min: 0.9}
  port 1: {workload: port1-operations, formula: port1_operations / workload.steps, min: 0.9}
  port 5: {workload: port5-operations, formula: port5_operations / workload.steps, min: 0.9}
  port 6: {workload: port6-operations, formula: port6_operations / workload.steps, min: 0.9}
  load ports: {workload: loads, formula: load_port_operations / workload.steps, min: 0.9}
  store ports: {workload: stores, formula: (store_data_operations + store_address_operations) / workload.steps, min: 1.8}
footer: |
  A port that is over 70% busy limits the code's speed. Port 5 executes vector shuffles, and port 6
  executes taken branches.
