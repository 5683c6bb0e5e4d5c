#include "absl/strings/str_cat.h"
#include "exporter/discover/finder.h"
#include "exporter/plan/cpu_selection.h"
#include "pmu/base/status.h"

namespace exporter {

FoundInstances FindUncoreUnits(const TargetConfig& target, const Host& host,
                               const GroupLayout& layout) {
  std::set<std::size_t> domains;
  for (const GroupLayout::Entry& entry : layout.entries) domains.insert(entry.domain);
  const pmu::CpuList allowed = SelectCpus(target, host.topology);
  std::set<int> wanted_sockets;
  for (const int cpu : allowed) wanted_sockets.insert(host.topology.cpus.at(cpu).socket);
  FoundInstances found;
  for (const std::size_t domain : domains) {
    const std::string& unit = layout.domains[domain].unit;
    const pmu::CpuList cpus = UnitCpus(target, host, unit);
    for (const int cpu : cpus) {
      const int socket = host.topology.cpus.at(cpu).socket;
      Instance instance{
          .id = {host.machine->FindSource(unit)->type, cpu},
          .labels = MakeLabels(
              {{"socket", absl::StrCat(socket)}, {"unit", unit}, {"cpu", absl::StrCat(cpu)}}),
          .placements = {{domain, {.cpu = cpu}}}};
      if (!allowed.contains(cpu)) {
        // A unit of the excluded core alone, or of a socket that is excluded as a whole, is not
        // missed.
        if (cpus.size() >= host.topology.core_count || !wanted_sockets.contains(socket)) continue;
        instance.refusal = pmu::Problem(
            pmu::BundleStatus::kNoMatch,
            absl::StrCat("the kernel counts ", unit, " of socket ", socket, " on CPU ", cpu,
                         ", which is in exclude_cpus. Take that CPU out of the list, or put all of "
                         "the socket's in"));
      }
      found.instances.push_back(std::move(instance));
    }
  }
  return found;
}

}  // namespace exporter
