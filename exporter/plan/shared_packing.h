#pragma once

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "exporter/plan/group_layout.h"

namespace exporter {

// Whether the target's groups count all that runs on a CPU, so that other targets can use them too.
// A cgroups target with `method: auto` does so only if its BPF program loads.
bool MayShareGroups(const TargetConfig& target);

// The groups that are really opened on one CPU, for those that several targets want there.
struct SharedPacking {
  std::vector<std::vector<pmu::Event>> groups;
  std::vector<std::size_t> homes;  // For each wanted group, the one that has all of its events.
};

// Adds each wanted group to the first one that it fits in, with equal events once. `fits` is asked
// only about groups of hardware events that have grown.
SharedPacking PackShared(std::span<const std::vector<pmu::Event>* const> wanted,
                         absl::FunctionRef<bool(std::span<const pmu::Event>)> fits);

// For a bundle under its target's `give_up`: fails if the PMU cannot count it at the same time as
// all else that the targets count on its CPUs. `targets` may be empty, if there is only this one.
Reason CheckNeedsNoTurns(const BundlePlan& plan, const PmuDomain& domain,
                         const PlanRequest& request, std::span<const TargetConfig> targets,
                         absl::FunctionRef<GroupTestResult(std::span<const pmu::Event>)> test);

}  // namespace exporter
