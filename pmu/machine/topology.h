#pragma once

#include <cstddef>
#include <map>

#include "pmu/base/cpu_list.h"
#include "pmu/machine/machine.h"

namespace pmu {

struct CpuInfo {
  int core = 0;
  int socket = 0;
  int numa_node = 0;
  std::size_t kind = 0;  // Index into Machine::cores.
  bool isolated = false;
};

// The CPUs that are online, whatever the affinity of this process.
struct Topology {
  CpuList online;
  CpuList isolated;  // By isolcpus or nohz_full.
  CpuList allowed;   // Those on which this process may run.
  int last_possible = 0;
  std::size_t core_count = 0;
  std::map<int, CpuInfo> cpus;
};

CpuList ReadOnlineCpus(const Roots& roots);

// Whether the kernel keeps a counter of each CPU for its NMI watchdog.
bool HasNmiWatchdog(const Roots& roots);

Topology ReadTopology(const Machine& machine);

}  // namespace pmu
