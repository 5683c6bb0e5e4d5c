#include "absl/strings/str_cat.h"
#include "exporter/base/reasons.h"
#include "exporter/discover/finder.h"
#include "exporter/plan/cpu_selection.h"

namespace exporter {

FoundInstances FindCpus(const TargetConfig& target, const Host& host) {
  const pmu::Topology& topology = host.topology;
  FoundInstances found;
  for (const int cpu : SelectCpus(target, topology)) {
    const std::string name = absl::StrCat(cpu);
    found.instances.push_back({.id = {cpu, 0},
                               .labels = MakeLabels({{"cpu", name}}),
                               .key = name,
                               .placements = {{topology.cpus.at(cpu).kind, {.cpu = cpu}}}});
  }
  pmu::CpuList absent = target.cpus.listed;
  std::erase_if(absent, [&](int cpu) {
    return topology.online.contains(cpu) || Selects(target.exclude_cpus, cpu, topology);
  });
  if (absent.empty() && !found.instances.empty()) return found;
  const auto listed = [](const pmu::CpuList& cpus) {
    return cpus.empty() ? "none" : pmu::FormatCpuList(cpus);
  };
  found.left_out.Add(
      Reason(absent.empty() ? Cause::kNothingSelected : Cause::kCpuOffline,
             absent.empty() ? "no CPU is selected" : "CPU " + listed(absent) + " is not online",
             " (online: ", listed(topology.online), "; isolated: ", listed(topology.isolated),
             "). Check cpus and exclude_cpus"),
      absent.size());
  return found;
}

}  // namespace exporter
