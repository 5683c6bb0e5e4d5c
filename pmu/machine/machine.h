#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "pmu/base/files.h"
#include "pmu/machine/catalog.h"
#include "pmu/machine/cpu_id.h"
#include "pmu/machine/source.h"

namespace pmu {

// A core's event from a vendor's table.
struct TableEvent {
  std::string name;
  std::string description;
  Code code{};
  bool is_fixed = false;
  std::uint32_t counters = 0;  // A bit for each general counter that takes it. 0 if none is listed.
};

// An uncore unit's event from a vendor's table. The places of its terms differ between models.
struct UncoreEvent {
  std::string name;
  std::string description;
  std::string family;
  std::vector<Term> terms;
  std::uint32_t counters = 0;  // As TableEvent::counters.
};

// One kind of core with its PMU. Only a hybrid CPU has several.
struct Core {
  CpuId id;
  CoreName name;
  std::string core_type;  // The label's value. Empty unless the machine has several kinds.
  // Without a PMU this is what the catalog expects, so that events still have codes to show.
  Source source;
  bool has_pmu = false;
  std::vector<TableEvent> table_events;

  // "sapphirerapids", or the ID of a CPU that the catalog lacks.
  std::string Describe() const;
};

// All that is needed to turn an event's name into its attributes.
struct Machine {
  const Catalog* catalog = nullptr;
  Roots roots;
  bool is_from_catalog = false;  // Described by the catalog alone, for --cpu.
  std::vector<Core> cores;       // Never empty. The fastest kind comes first.
  std::vector<Source> sources;   // Every source except those of the cores.
  std::vector<UncoreEvent> uncore_events;
  absl::Status uncore_table_fault;  // Why a file of those could not be read.
  double tsc_hertz = 0;             // 0 if it is unknown.

  bool IsHybrid() const { return cores.size() > 1; }
  // Among `sources`, by its full name. Null if there is none.
  const Source* FindSource(absl::string_view name) const;
  // In any letter case. Null if there is none.
  const UncoreEvent* FindUncoreEvent(absl::string_view name) const;
};

Machine ReadMachine(const Catalog& catalog, const Roots& roots);

// Another CPU, given by ID or name, as if it had its PMU. Tracepoints remain this kernel's. SMT
// is on where the CPU has it, unless `allows_smt` is false.
absl::StatusOr<Machine> MachineFromCatalog(const Catalog& catalog, const Roots& roots,
                                           absl::string_view cpu, bool allows_smt = true);

}  // namespace pmu
