#include "exporter/count/health_sum.h"

namespace exporter {

void HealthSum::AddInstance() {
  for (std::size_t i = 0; i < instance_.size(); ++i)
    sum_.bundles[i].Add(std::exchange(instance_[i], {}));
  ++sum_.instances;
}

TargetHealth HealthSum::Finish(absl::string_view otherwise) {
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
    if (health.problem.ok()) health.problem = pmu::Problem(pmu::BundleStatus::kNoMatch, otherwise);
  }
  return std::move(sum_);
}

}  // namespace exporter
