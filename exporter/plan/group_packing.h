#pragma once

#include <span>
#include <vector>

#include "exporter/plan/bundle_plan.h"
#include "exporter/plan/group_tester.h"

namespace exporter {

// The group that counts all of `plans`: equal events once, in the order that the kernel wants.
std::vector<pmu::Event> GroupEvents(std::span<const BundlePlan* const> plans);

// Tests a plan at `site`. Optional counters that do not open or fit are removed from the plan. If a
// required one does not, the plan gets a problem. Returns whether the group ran.
bool DropWhatDoesNotFit(BundlePlan& plan, GroupTester& tester, const pmu::Site& site,
                        const pmu::Roots& roots);

// Puts each plan in the first group that it really runs in. Returns indices into `plans`.
std::vector<std::vector<std::size_t>> PackGroups(std::span<const BundlePlan* const> plans,
                                                 GroupTester& tester, const pmu::Site& site);

}  // namespace exporter
