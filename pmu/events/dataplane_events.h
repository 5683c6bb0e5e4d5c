#pragma once

#include <array>
#include <cstddef>

#include "absl/status/statusor.h"
#include "pmu/events/event.h"

// The source `dataplane`. Its events are counted by a program such as VPP, and never opened in the
// kernel.
namespace pmu {

inline constexpr const char* kDataplaneSource = "dataplane";

// An event's code.
enum DataplaneEvent : std::size_t { kWorkTicks, kLoopTicks, kDrops, kDataplaneEvents };

template <typename Value>
using ByDataplaneEvent = std::array<Value, kDataplaneEvents>;

struct DataplaneEventName {
  const char* name;
  const char* description;
};

inline constexpr ByDataplaneEvent<DataplaneEventName> kDataplaneEventNames = {{
    {"work-ticks", "Ticks that a worker spent on packets, by the dataplane's own count."},
    {"loop-ticks", "All ticks of a worker's loop, including idle polling."},
    {"drops", "Packets that were dropped before a worker could receive them."},
}};

absl::StatusOr<Event> ResolveDataplaneEvent(const EventSpec& spec);

}  // namespace pmu
