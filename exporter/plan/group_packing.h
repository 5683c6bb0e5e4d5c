#pragma once

#include <span>
#include <vector>

#include "exporter/plan/group_tester.h"

namespace exporter {

// The group that counts `events`: equal ones once, in the order that the kernel wants. The
// dataplane's events are left out.
std::vector<pmu::Event> AsGroup(std::vector<pmu::Event> events);

struct PackedGroup {
  std::vector<pmu::Event> events;
  std::vector<std::size_t> sets;  // Indices into the sets that were packed.
};

// Puts each set of events in the first group that it really runs in.
std::vector<PackedGroup> PackGroups(std::span<const std::vector<pmu::Event>> sets,
                                    GroupTester& tester, const pmu::Site& site);

}  // namespace exporter
