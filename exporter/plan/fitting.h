#pragma once

#include <functional>
#include <span>
#include <vector>

#include "exporter/config/target_kind.h"
#include "exporter/plan/bundle_plan.h"
#include "exporter/plan/group_tester.h"
#include "exporter/plan/host.h"

namespace exporter {

// The group that counts `events`: equal ones once, in the order that the kernel wants. Reported
// events are left out.
std::vector<pmu::Event> AsGroup(std::vector<pmu::Event> events);

struct PackedGroup {
  std::vector<pmu::Event> events;
  std::vector<std::size_t> sets;  // Indices into the sets that were packed.
};

// Puts each set of events in the first group that it really runs in.
std::vector<PackedGroup> PackGroups(std::span<const std::vector<pmu::Event>> sets,
                                    GroupTester& tester, const pmu::Site& site);

inline constexpr const char* kAdviceToFit = "Add split: true, or mark some counters optional";

using FitTest = std::function<bool(const std::vector<PlannedCounter>&)>;

// Spreads a plan's counters, each of which fits by itself, over parts that fit in one group each. A
// formula whose counters fit together gets them all in one part, so a counter may be in several.
void SplitPlan(BundlePlan& plan, const FitTest& fits);

// Where counters are tested, by PlannedCounter::summed_over.
using TestSites = std::map<std::string, pmu::Site>;

// Tests a plan, and changes it so that its groups run. It splits the plan if the bundle
// allows that, and removes the optional counters that do not open or fit. If a required one does
// not, the plan gets a problem.
void FitPlan(BundlePlan& plan, GroupTester& tester, const TestSites& sites,
             const pmu::Machine& machine);

// Advice for a group that gets no counters. Empty if the NMI watchdog is off.
std::string WatchdogAdvice(const pmu::Roots& roots);

// Adds the terms that Arm's driver needs to a group that runs at `site`: 64-bit counts, without
// which the CPU is interrupted after every 2^31 events, and for regions the right to read the
// counters. Other drivers have neither term, and their groups stay as they are.
void AddArmTerms(std::vector<pmu::Event>& group, const TargetKind& kind, const Host& host,
                 std::size_t core_kind, GroupTester& tester, const pmu::Site& site);

}  // namespace exporter
