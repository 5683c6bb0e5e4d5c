#include "exporter/collect/cpu_finder.h"

#include "absl/strings/str_cat.h"
#include "pmu/status.h"

namespace exporter {
namespace {

bool Selects(const CpuSelector& selector, int cpu, const pmu::Topology& topology) {
  return selector.all || selector.listed.contains(cpu) ||
         (selector.isolated && topology.isolated.contains(cpu));
}

}  // namespace

pmu::CpuList SelectCpus(const TargetConfig& target, const pmu::Topology& topology) {
  pmu::CpuList cpus = topology.online;
  std::erase_if(cpus, [&](int cpu) {
    return !Selects(target.cpus, cpu, topology) || Selects(target.exclude_cpus, cpu, topology);
  });
  return cpus;
}

FoundInstances CpuFinder::Find(const Host& host, const GroupLayout& /*layout*/) {
  const pmu::Topology& topology = host.topology;
  FoundInstances found;
  for (const int cpu : SelectCpus(target_, topology)) {
    const std::string name = absl::StrCat(cpu);
    found.instances.push_back({.id = {cpu, 0},
                               .labels = MakeLabels({{"cpu", name}}),
                               .packet_key = name,
                               .placements = {{topology.cpus.at(cpu).kind, {.cpu = cpu}}}});
  }
  pmu::CpuList absent = target_.cpus.listed;
  std::erase_if(absent, [&](int cpu) {
    return topology.online.contains(cpu) || Selects(target_.exclude_cpus, cpu, topology);
  });
  found.missing = absent.size();
  if (absent.empty() && !found.instances.empty()) return found;
  const auto listed = [](const pmu::CpuList& cpus) {
    return cpus.empty() ? "none" : pmu::FormatCpuList(cpus);
  };
  found.problem = pmu::Problem(
      pmu::BundleStatus::kNoMatch,
      absl::StrCat(
          absent.empty() ? "no CPU is selected" : "CPU " + listed(absent) + " is not online",
          " (online: ", listed(topology.online), "; isolated: ", listed(topology.isolated),
          "). Check cpus and exclude_cpus"));
  return found;
}

}  // namespace exporter
