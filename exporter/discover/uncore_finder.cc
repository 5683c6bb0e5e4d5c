#include "absl/strings/str_cat.h"
#include "exporter/discover/finder.h"
#include "exporter/plan/cpu_selection.h"

namespace exporter {

FoundInstances FindUncoreUnits(const TargetConfig& target, const Host& host,
                               const GroupLayout& layout) {
  std::set<std::size_t> domains;
  for (const GroupLayout::Entry& entry : layout.entries) domains.insert(entry.domain);
  FoundInstances found;
  for (const std::size_t domain : domains) {
    const std::string& unit = layout.domains[domain].unit;
    for (const int cpu : UnitCpus(target, host, unit)) {
      found.instances.push_back(
          {.id = {host.machine->FindSource(unit)->type, cpu},
           .labels = MakeLabels({{"socket", absl::StrCat(host.topology.cpus.at(cpu).socket)},
                                 {"unit", unit},
                                 {"cpu", absl::StrCat(cpu)}}),
           .placements = {{domain, {.cpu = cpu}}}});
    }
  }
  return found;
}

}  // namespace exporter
