#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "pmu/machine/machine.h"

// Users' copies of intel/perfmon, of Linux's pmu-events, and of Arm's data repository.
namespace pmu {

// Gives each core the events that the folders list for it. An earlier folder wins. Fails, naming
// the file, for a folder or table of another shape.
absl::Status LoadEventTables(const std::vector<std::string>& folders, Machine& machine);

// The events of one table for one core.
absl::StatusOr<std::vector<TableEvent>> ParseEventTable(const std::string& text, const Core& core,
                                                        const Format& format);

}  // namespace pmu
