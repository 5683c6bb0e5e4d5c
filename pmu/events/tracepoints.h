#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "pmu/base/files.h"
#include "pmu/events/event.h"
#include "pmu/machine/machine.h"

namespace pmu {

// The `events` folder of tracefs, or an error that says how to get at it.
absl::StatusOr<std::string> FindTracepointDirectory(const Roots& roots);

// Each as "subsystem:name".
std::vector<std::string> ListTracepoints(const std::string& directory);

absl::StatusOr<Event> ResolveTracepoint(const Machine& machine, const EventSpec& spec);

}  // namespace pmu
