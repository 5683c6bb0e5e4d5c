#include "exporter/plan/host.h"

#include "pmu/base/status.h"
#include "pmu/base/watchdog.h"
#include "pmu/events/event_tables.h"

namespace exporter {

absl::StatusOr<Host> ReadHost(const Config& config, const pmu::Roots& roots,
                              const std::string& cpu) {
  const pmu::WatchedWork work("reading the host");
  std::vector<std::string> source_names = pmu::ListSourceNames(roots);
  absl::StatusOr<pmu::Machine> machine = cpu.empty()
                                             ? pmu::ReadMachine(*config.catalog, roots)
                                             : pmu::MachineFromCatalog(*config.catalog, roots, cpu);
  PMU_RETURN_IF_ERROR(machine.status());
  PMU_RETURN_IF_ERROR(pmu::LoadEventTables(config.event_tables, *machine));
  pmu::Topology topology = pmu::ReadTopology(*machine);
  return Host{std::make_shared<const pmu::Machine>(*std::move(machine)), std::move(topology),
              std::move(source_names)};
}

std::shared_ptr<const Host> RefreshHost(std::shared_ptr<const Host> host, const Config& config) {
  std::vector<std::string> source_names = pmu::ListSourceNames(host->roots());
  if (source_names != host->source_names) {
    // If the event tables have been spoilt since the last reload, the old machine stays in use.
    absl::StatusOr<Host> fresh = ReadHost(config, host->roots());
    if (fresh.ok()) return std::make_shared<const Host>(*std::move(fresh));
  } else if (pmu::ReadOnlineCpus(host->roots()) == host->topology.online) {
    return host;
  }
  return std::make_shared<const Host>(
      Host{host->machine, pmu::ReadTopology(*host->machine), std::move(source_names)});
}

}  // namespace exporter
