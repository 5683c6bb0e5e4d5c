#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "pmu/events/event.h"

namespace pmu {

// An event whose code is part of the kernel's interface, and so the same on every machine.
struct GenericEvent {
  std::vector<std::string> names;  // The first is the usual one.
  std::uint32_t type = 0;
  std::uint64_t config = 0;
  std::string description;
  ModeSupport mode_support = ModeSupport::kFilters;
};

// Hardware, cache and software events, by the names that `perf` has for them.
const std::vector<GenericEvent>& GenericEvents();

// The events by which Arm's driver counts a generic one. It takes the first that the core has.
std::vector<std::string> ArmsNamesOf(const GenericEvent& event);

// In any letter case. Null if there is none.
const GenericEvent* FindGenericEvent(absl::string_view name);

}  // namespace pmu
