#include "exporter/plan/host.h"

#include "pmu/base/status.h"
#include "pmu/events/event_tables.h"

namespace exporter {

absl::StatusOr<Host> ReadHost(const Config& config, const pmu::Roots& roots,
                              const std::string& cpu) {
  absl::StatusOr<pmu::Machine> machine = cpu.empty()
                                             ? pmu::ReadMachine(*config.catalog, roots)
                                             : pmu::MachineFromCatalog(*config.catalog, roots, cpu);
  PMU_RETURN_IF_ERROR(machine.status());
  PMU_RETURN_IF_ERROR(pmu::LoadEventTables(config.event_tables, *machine));
  pmu::Topology topology = pmu::ReadTopology(*machine);
  return Host{std::make_shared<const pmu::Machine>(*std::move(machine)), std::move(topology)};
}

}  // namespace exporter
