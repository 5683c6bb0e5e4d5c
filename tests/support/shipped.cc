#include "tests/support/shipped.h"

#include "pmu/base/text.h"
#include "pmu/events/event_tables.h"

namespace testing_support {

std::vector<pmu::CpuModel> ModelsWithTables() {
  const pmu::Catalog& catalog = *Shipped().catalog;
  std::vector<pmu::CpuModel> models = catalog.models;
  std::erase_if(models, [&](const pmu::CpuModel& model) {
    return pmu::Contains(catalog.groups.at("sandybridge-cores"), model.name) ||
           pmu::Contains(catalog.groups.at("other-arm-cores"), model.name);
  });
  return models;
}

pmu::Machine WithVendorTables(const std::string& cpu, bool allows_smt) {
  // No vendor has a table for the Cobalt 100, which is a Neoverse N2.
  const std::string listed_as = cpu == "cobalt-100" ? "neoverse-n2" : cpu;
  pmu::Machine machine =
      pmu::MachineFromCatalog(*Shipped().catalog, {}, listed_as, allows_smt).value();
  static std::map<std::string, pmu::Machine> loaded;
  const auto [known, is_new] = loaded.try_emplace(listed_as, machine);
  for (const char* copy : {"events/vendor-tables/", "events/more-tables/"}) {
    for (const char* vendor : {"intel-perfmon", "linux-pmu-events", "arm-data"}) {
      // Each copy's map file lists all CPUs, also those whose tables are in the other.
      if (is_new && known->second.cores[0].table_events.empty())
        pmu::LoadEventTables({TestData(copy) + vendor}, known->second).IgnoreError();
    }
  }
  for (std::size_t i = 0; i < machine.cores.size(); ++i)
    machine.cores[i].table_events = known->second.cores[i].table_events;
  return machine;
}

}  // namespace testing_support
