#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "pmu/machine/machine.h"

// The events in the vendors' tables.
namespace pmu {

// Gives the machine and each core the events that the folders list for them. An earlier folder
// wins. Fails, naming the file, for a folder or table of another shape.
absl::Status LoadEventTables(const std::vector<std::string>& folders, Machine& machine);

struct EventTable {
  std::vector<TableEvent> of_core;
  std::vector<UncoreEvent> of_uncore;
  absl::Status uncore_fault;
};

// The events of one file for one core.
absl::StatusOr<EventTable> ParseEventTable(const std::string& text, const Core& core,
                                           const Format& format);

}  // namespace pmu
