#include "exporter/config/host_values.h"

#include <cmath>
#include <set>

namespace exporter {

NamedValues HostValues(const pmu::Machine& machine, const pmu::Core& core,
                       const pmu::Topology& topology) {
  std::set<int> sockets;
  std::set<int> numa_nodes;
  for (const auto& [cpu, info] : topology.cpus) {
    sockets.insert(info.socket);
    numa_nodes.insert(info.numa_node);
  }
  const auto known = [&](double value) {
    return machine.is_from_catalog || value == 0 ? NAN : value;
  };
  return {{"host.smt", core.name.has_smt ? 1 : 0},
          {"host.threads_per_core", core.name.has_smt ? 2 : 1},
          {"host.slots", core.source.slots > 0 ? core.source.slots : NAN},
          {"host.tsc_hertz", known(machine.tsc_hertz)},
          {"host.cpus", known(topology.online.size())},
          {"host.cores", known(topology.core_count)},
          {"host.cores_per_socket", known(topology.core_count) / known(sockets.size())},
          {"host.sockets", known(sockets.size())},
          {"host.numa_nodes", known(numa_nodes.size())}};
}

}  // namespace exporter
