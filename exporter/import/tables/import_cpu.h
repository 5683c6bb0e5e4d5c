#pragma once

#include <memory>
#include <string>
#include <vector>

#include "exporter/import/tables/metric_table.h"

namespace exporter {

// One kind of core of a CPU from the catalog, with the tables for it.
struct ImportCpu {
  std::shared_ptr<const pmu::Machine> machine;
  std::size_t core_kind = 0;
  MetricTable table;

  const pmu::Core& core() const { return machine->cores[core_kind]; }
  std::string Name() const;  // As `requires` names it.
  bool MayHaveSmt() const;
};

// One for each kind of core. Fails if the folders have metrics for none of them.
absl::StatusOr<std::vector<ImportCpu>> ReadImportCpus(const pmu::Catalog& catalog,
                                                      const std::string& cpu,
                                                      const std::vector<std::string>& folders);

}  // namespace exporter
