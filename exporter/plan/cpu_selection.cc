#include "exporter/plan/cpu_selection.h"

#include <fnmatch.h>

namespace exporter {

bool Selects(const CpuSelector& selector, int cpu, const pmu::Topology& topology) {
  return selector.all || selector.listed.contains(cpu) ||
         (selector.isolated && topology.isolated.contains(cpu)) ||
         std::ranges::any_of(selector.up_to_last, [&](const auto& range) {
           return range.Contains(cpu, topology.last_possible);
         });
}

pmu::CpuList SelectCpus(const TargetConfig& target, const pmu::Topology& topology) {
  pmu::CpuList cpus = topology.online;
  std::erase_if(cpus, [&](int cpu) {
    return !Selects(target.cpus, cpu, topology) || Selects(target.exclude_cpus, cpu, topology);
  });
  return cpus;
}

bool SelectsUnit(const TargetConfig& target, const pmu::Source& unit) {
  const auto selects = [&](const std::string& glob) {
    return glob == "all" || unit.AnswersTo(glob) ||
           ::fnmatch(glob.c_str(), unit.name.c_str(), 0) == 0;
  };
  return std::ranges::any_of(target.globs, selects) &&
         std::ranges::none_of(target.excluded_globs, selects);
}

pmu::CpuList UnitCpus(const TargetConfig& target, const Host& host, const std::string& unit) {
  const pmu::Source* source = host.machine->FindSource(unit);
  if (source == nullptr || !SelectsUnit(target, *source)) return {};
  pmu::CpuList cpus = pmu::ReadSourceCpus(host.roots(), *source);
  std::erase_if(cpus, [&](int cpu) { return !host.topology.online.contains(cpu); });
  return cpus;
}

}  // namespace exporter
