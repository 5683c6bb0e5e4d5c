#pragma once

#include "exporter/plan/bundle_plan.h"
#include "exporter/plan/group_tester.h"

namespace exporter {

// Where counters are tested, by PlannedCounter::summed_over.
using TestSites = std::map<std::string, pmu::Site>;

// Tests a plan, and changes it so that its groups run. It splits the plan if the bundle
// allows that, and removes the optional counters that do not open or fit. If a required one does
// not, the plan gets a problem.
void FitPlan(BundlePlan& plan, GroupTester& tester, const TestSites& sites,
             const pmu::Machine& machine);

// Advice for a group that gets no counters. Empty if the NMI watchdog is off.
std::string WatchdogAdvice(const pmu::Roots& roots);

}  // namespace exporter
