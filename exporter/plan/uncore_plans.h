#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "exporter/base/reasons.h"
#include "exporter/plan/bundle_plan.h"
#include "pmu/perf/group.h"

// Bundles on an uncore target. In this file `units` is a family's name, or that of one unit.
namespace exporter {

// For MakePlans. A bundle gets a plan for each unit of the families that it names, with that unit's
// counters alone. With `sum: socket` it gets one plan, in the domain of sockets.
std::vector<std::shared_ptr<BundlePlan>> MakeUncorePlans(
    const std::shared_ptr<const Bundle>& bundle, std::span<const PmuDomain> domains,
    const PlanRequest& request);

// Each of the units, on each online CPU of its cpumask.
std::vector<pmu::Site> SitesOfUnits(const Host& host, const std::string& units);

// A problem if the target leaves out some of the units, whose sum would then pass for the whole.
Reason CheckAllAreSelected(const TargetConfig& target, const Host& host, const std::string& units);

// The problem of a unit that the kernel counts on a CPU which the target excludes.
Reason ExcludedUnitProblem(const Host& host, const std::string& units, int cpu);

}  // namespace exporter
