#pragma once

#include <map>
#include <memory>
#include <vector>

#include "exporter/count/backend.h"
#include "exporter/count/instance_groups.h"

namespace exporter {

// What Commit has to do. For each object in `replaced`, its successor is in `started`.
struct InstanceChanges {
  std::vector<std::shared_ptr<InstanceGroups>> gone;
  std::vector<std::shared_ptr<InstanceGroups>> replaced;
  std::vector<std::shared_ptr<InstanceGroups>> started;
  BundleHealth left_out;  // The instances that were not found, or are past the target's limits.

  bool empty() const { return gone.empty() && started.empty(); }
};

// Keeps groups open for the instances that discovery finds, within the target's limits. It is the
// slow half of a backend whose instances have groups of their own.
class InstanceSet {
 public:
  // Whether an instance whose layout changes keeps the groups that stay the same.
  enum class Reuse { kGroups, kNothing };

  InstanceSet(pmu::Kernel& kernel, Reuse reuse) : kernel_(kernel), reuse_(reuse) {}

  // Opens groups for new and changed instances, and returns what Commit must do.
  InstanceChanges Update(FoundInstances found, const DiscoveryRound& round);

 private:
  void ApplyLimits(const SpecAndLayout& target, FoundInstances& found) const;

  pmu::Kernel& kernel_;
  const Reuse reuse_;
  std::map<Instance::Id, std::shared_ptr<InstanceGroups>> open_;
};

}  // namespace exporter
