#include "exporter/collect/uncore_finder.h"

#include <fnmatch.h>

#include "absl/strings/str_cat.h"
#include "exporter/collect/cpu_finder.h"
#include "pmu/status.h"

namespace exporter {

pmu::CpuList UnitCpus(const TargetConfig& target, const Host& host, const std::string& unit) {
  const pmu::Source* source = host.machine->FindSource(unit);
  const auto selects = [&](const std::string& glob) {
    return glob == "all" || source->AnswersTo(glob) ||
           ::fnmatch(glob.c_str(), unit.c_str(), 0) == 0;
  };
  if (source == nullptr || std::none_of(target.globs.begin(), target.globs.end(), selects))
    return {};
  const pmu::CpuList allowed = SelectCpus(target, host.topology);
  pmu::CpuList cpus = pmu::ReadSourceCpus(host.roots(), *source);
  std::erase_if(cpus, [&](int cpu) { return !allowed.contains(cpu); });
  return cpus;
}

FoundInstances UncoreFinder::Find(const Host& host, const GroupLayout& layout) {
  std::set<std::size_t> domains;
  for (const GroupLayout::Entry& entry : layout.entries) domains.insert(entry.domain);
  FoundInstances found;
  for (const std::size_t domain : domains) {
    const std::string& unit = layout.domains[domain].unit;
    for (const int cpu : UnitCpus(target_, host, unit)) {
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
