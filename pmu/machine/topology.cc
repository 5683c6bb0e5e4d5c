#include "pmu/machine/topology.h"

#include <tuple>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace pmu {
namespace {

int NumaNode(const std::string& cpu_directory) {
  for (const std::string& entry : ListDirectory(cpu_directory)) {
    absl::string_view name = entry;
    int node = 0;
    if (absl::ConsumePrefix(&name, "node") && absl::SimpleAtoi(name, &node)) return node;
  }
  return 0;
}

}  // namespace

CpuList ReadOnlineCpus(const Roots& roots) {
  return ReadCpuList(roots.sys + "/devices/system/cpu/online");
}

bool HasNmiWatchdog(const Roots& roots) {
  return ReadNumber(roots.proc + "/sys/kernel/nmi_watchdog", 0) != 0;
}

Topology ReadTopology(const Machine& machine) {
  const std::string directory = machine.roots.sys + "/devices/system/cpu";
  Topology topology{.online = ReadOnlineCpus(machine.roots),
                    .isolated = ReadCpuList(directory + "/isolated")};
  topology.isolated.merge(ReadCpuList(directory + "/nohz_full"));
  CpuList possible = ReadCpuList(directory + "/possible");
  possible.insert(topology.online.begin(), topology.online.end());
  if (!possible.empty()) topology.last_possible = *possible.rbegin();
  const std::string affinity =
      FieldOf(ReadValue(machine.roots.proc + "/self/status"), "Cpus_allowed_list");
  topology.allowed =
      affinity.empty() ? topology.online : ParseCpuList(affinity).value_or(CpuList{});
  // A core's number alone is not enough, as it may repeat in each die or cluster.
  std::set<std::tuple<int, int, std::string>> cores;
  for (const int cpu : topology.online) {
    const std::string path = absl::StrCat(directory, "/cpu", cpu);
    topology.cpus[cpu] = {.core = ReadNumber(path + "/topology/core_id", cpu),
                          .socket = ReadPackageOf(machine.roots, cpu),
                          .numa_node = NumaNode(path),
                          .isolated = topology.isolated.contains(cpu)};
    cores.emplace(topology.cpus[cpu].socket, topology.cpus[cpu].core,
                  ReadValue(path + "/topology/thread_siblings_list"));
  }
  topology.core_count = cores.size();
  for (std::size_t kind = 1; kind < machine.cores.size(); ++kind) {
    for (const int cpu : ReadSourceCpus(machine.roots, machine.cores[kind].source)) {
      if (topology.cpus.contains(cpu)) topology.cpus[cpu].kind = kind;
    }
  }
  return topology;
}

}  // namespace pmu
