#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pmu/encoding/event_spec.h"
#include "pmu/machine/machine.h"

namespace pmu {

// An uncore event of the vendor's table, with the adjustments that were written after its name.
struct UncoreSpec {
  const UncoreEvent* event = nullptr;
  std::string source;  // The event's family, or the one unit that was named.
  std::vector<Term> terms;
};

// Takes NAME, Intel's NAME:c1 and NAME:filter1=0x40433, and perf's cha/NAME,thresh=1/ and
// NAME/thresh=1/. None if the tables have no such event for that source.
std::optional<UncoreSpec> LookUpUncoreEvent(const Machine& machine, const EventSpec& spec);

}  // namespace pmu
