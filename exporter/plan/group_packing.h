#pragma once

#include <span>
#include <vector>

#include "exporter/plan/bundle_plan.h"
#include "exporter/plan/group_tester.h"

namespace exporter {

// The group that counts all of `plans`: equal events once, in the order that the kernel wants.
std::vector<pmu::Event> GroupEvents(std::span<const BundlePlan* const> plans);

// Tries a plan at `site`. It loses the optional counters that do not open or fit, and gets a
// problem if the others do not. Returns whether it ran.
bool DropWhatDoesNotFit(BundlePlan& plan, GroupTester& tester, const pmu::Site& site,
                        const pmu::Roots& roots);

// Puts each plan in the first group that it really runs in. Returns indices into `plans`.
std::vector<std::vector<std::size_t>> PackGroups(std::span<const BundlePlan* const> plans,
                                                 GroupTester& tester, const pmu::Site& site);

}  // namespace exporter
