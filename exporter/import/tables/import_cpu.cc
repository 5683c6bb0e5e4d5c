#include "exporter/import/tables/import_cpu.h"

#include <algorithm>

#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "pmu/events/event_tables.h"

namespace exporter {

std::string ImportCpu::Name() const {
  if (!core().name.model.empty()) return core().name.ToString();
  return core().id.WithoutStepping() + (table.is_hybrid ? "/performance" : "");
}

bool ImportCpu::MayHaveSmt() const {
  return core().name.model.empty() ? !core().id.IsArm() : core().name.has_smt;
}

absl::StatusOr<std::vector<ImportCpu>> ReadImportCpus(const pmu::Catalog& catalog,
                                                      const std::string& cpu,
                                                      const std::vector<std::string>& folders) {
  PMU_ASSIGN_OR_RETURN(pmu::Machine described, pmu::MachineFromCatalog(catalog, {}, cpu));
  if (catalog.VendorOf(described.cores[0].id) == nullptr) {
    return pmu::Invalid(pmu::Quoted(cpu),
                        " is not an Intel, AMD or Arm CPU; choose another CPU with --cpu");
  }
  PMU_RETURN_IF_ERROR(pmu::LoadEventTables(folders, described));
  PMU_RETURN_IF_ERROR(described.uncore_table_fault);
  const auto machine = std::make_shared<const pmu::Machine>(std::move(described));
  std::vector<ImportCpu> kinds;
  for (std::size_t kind = 0; kind < machine->cores.size(); ++kind) {
    PMU_ASSIGN_OR_RETURN(MetricTable table, ReadMetricTable(folders, machine->cores[kind]));
    kinds.push_back({machine, kind, std::move(table)});
  }
  const auto has_metrics = [](const ImportCpu& kind) { return !kind.table.metrics.empty(); };
  if (std::ranges::any_of(kinds, has_metrics)) return kinds;
  return pmu::NotFound(
      "the tables have no metrics for ", machine->cores[0].Describe(),
      ". Intel's metrics are in intel/perfmon, and Linux's tools/perf/pmu-events has "
      "those of all vendors. Pass a complete copy of either with --event-tables, or "
      "choose another CPU with --cpu");
}

}  // namespace exporter
