#include "exporter/plan/host.h"

#include <fnmatch.h>

#include "exporter/plan/reported_events.h"
#include "pmu/base/status.h"
#include "pmu/base/watchdog.h"
#include "pmu/events/event_tables.h"

namespace exporter {
namespace {

void ReadCpus(Host& host, const Config& config) {
  host.topology = pmu::ReadTopology(*host.machine);
  host.spare_cpus = host.topology.online;
  std::erase_if(host.spare_cpus, [&](int cpu) {
    return host.topology.isolated.contains(cpu) || !host.topology.allowed.contains(cpu) ||
           std::ranges::any_of(config.excluded_cpus, [&](const CpuSelector& excluded) {
             return Selects(excluded, cpu, host.topology);
           });
  });
}

}  // namespace

std::optional<int> Host::SpareCpu(std::size_t core_kind) const {
  for (const int cpu : spare_cpus) {
    if (topology.cpus.at(cpu).kind == core_kind) return cpu;
  }
  return std::nullopt;
}

absl::StatusOr<Host> ReadHost(const Config& config, const pmu::Roots& roots, const OtherCpu& cpu) {
  const pmu::WatchedWork work("reading the host");
  Host host{.source_names = pmu::ListSourceNames(roots), .excludes_guests = config.exclude_guests};
  absl::StatusOr<pmu::Machine> machine =
      cpu.name.empty() ? pmu::ReadMachine(*config.catalog, roots)
                       : pmu::MachineFromCatalog(*config.catalog, roots, cpu.name, cpu.allows_smt);
  PMU_RETURN_IF_ERROR(machine.status());
  PMU_RETURN_IF_ERROR(pmu::LoadEventTables(config.event_tables, *machine));
  for (const ReportedEvents& events : AllReportedEvents())
    machine->sources.push_back(events.AsSource());
  host.machine = std::make_shared<const pmu::Machine>(*std::move(machine));
  ReadCpus(host, config);
  return host;
}

// CPUs that come or go can also turn SMT on or off, or bring another kind of core.
std::shared_ptr<const Host> RefreshHost(std::shared_ptr<const Host> host, const Config& config) {
  std::vector<std::string> source_names = pmu::ListSourceNames(host->roots());
  if (source_names == host->source_names &&
      pmu::ReadOnlineCpus(host->roots()) == host->topology.online)
    return host;
  absl::StatusOr<Host> fresh = ReadHost(config, host->roots());
  // If the event tables have been spoilt since the last reload, the old machine stays in use.
  if (!fresh.ok()) {
    fresh = *host;
    fresh->source_names = std::move(source_names);
    ReadCpus(*fresh, config);
  }
  fresh->unreliable = host->unreliable;
  fresh->counter_limits = host->counter_limits;
  return std::make_shared<const Host>(*std::move(fresh));
}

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
