#pragma once

#include <vector>

#include "exporter/count/backend.h"

namespace exporter {

// Adds up the health of a target's instances, for Backend::Health.
class HealthSum {
 public:
  // `unopened` stands for the instances that are missing for every bundle.
  HealthSum(const TargetPlan& plan, const BundleHealth& unopened)
      : plan_(plan),
        unopened_(unopened.missing),
        sum_{std::vector(plan.spec->config.bundles.size(), unopened), unopened.missing},
        instance_(sum_.bundles.size()) {}

  // Where the caller marks the health of each bundle on one instance, before it calls AddInstance.
  std::span<BundleHealth> instance() { return instance_; }
  void AddInstance() {
    for (std::size_t i = 0; i < instance_.size(); ++i)
      sum_.bundles[i].Add(std::exchange(instance_[i], {}));
    ++sum_.instances;
  }

  // `otherwise` is the message for a bundle that counts nowhere although nothing has failed.
  TargetHealth Finish(absl::string_view otherwise) {
    for (std::size_t i = 0; i < sum_.bundles.size(); ++i) {
      BundleHealth& health = sum_.bundles[i];
      if (health.counting > 0 || health.missing > unopened_) continue;
      // No instance has tried this bundle. If it could not count on any, that matters more to the
      // user than the lack of instances.
      absl::Status plan_problem;
      bool could_count = false;
      for (const GroupLayout::Entry& entry : plan_.layout->entries) {
        if (entry.bundle != i) continue;
        pmu::KeepMostImportant(plan_problem, entry.plan->problem);
        could_count |= entry.plan->problem.ok();
      }
      if (pmu::StatusOf(plan_problem) == pmu::BundleStatus::kStopped) health.problem = plan_problem;
      if (!could_count) pmu::KeepMostImportant(health.problem, plan_problem);
      if (health.problem.ok())
        health.problem = pmu::Problem(pmu::BundleStatus::kNoMatch, otherwise);
    }
    return std::move(sum_);
  }

 private:
  const TargetPlan& plan_;
  const std::size_t unopened_;
  TargetHealth sum_;
  std::vector<BundleHealth> instance_;
};

}  // namespace exporter
