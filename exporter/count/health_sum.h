#pragma once

#include <vector>

#include "exporter/count/backend.h"

namespace exporter {

// Adds up the health of a target's instances, for Backend::Health.
class HealthSum {
 public:
  // `left_out` stands for the instances that are missing for every bundle.
  HealthSum(const SpecAndLayout& target, const BundleHealth& left_out)
      : target_(target),
        left_out_(left_out.missing),
        sum_{std::vector(target.spec->config.bundles.size(), left_out), left_out.missing},
        instance_(sum_.bundles.size()) {}

  // Where the caller marks the health of each bundle on one instance, before it calls AddInstance.
  std::span<BundleHealth> instance_health() { return instance_; }
  void AddInstance() {
    for (std::size_t i = 0; i < instance_.size(); ++i)
      sum_.bundles[i].Add(std::exchange(instance_[i], {}));
    ++sum_.instances;
  }

  // For instances whose health has been added up elsewhere.
  void AddInstances(const TargetHealth& others) {
    for (std::size_t i = 0; i < others.bundles.size(); ++i) sum_.bundles[i].Add(others.bundles[i]);
    sum_.instances += others.instances;
  }

  // `otherwise` is the message for a bundle that counts nowhere although nothing has failed.
  TargetHealth Finish(absl::string_view otherwise) {
    for (std::size_t i = 0; i < sum_.bundles.size(); ++i) {
      BundleHealth& health = sum_.bundles[i];
      if (health.counting > 0 || health.missing > left_out_) continue;
      // No instance has tried this bundle. If its plans rule out counting anywhere, that is
      // reported rather than the lack of instances.
      absl::Status plan_problem;
      bool could_count = false;
      for (const GroupLayout::Entry& entry : target_.layout->entries) {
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
  const SpecAndLayout& target_;
  const std::size_t left_out_;
  TargetHealth sum_;
  std::vector<BundleHealth> instance_;
};

}  // namespace exporter
