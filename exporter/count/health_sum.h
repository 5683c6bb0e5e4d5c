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
  void AddInstance();

  // `otherwise` is the message for a bundle that counts nowhere although nothing has failed.
  TargetHealth Finish(absl::string_view otherwise);

 private:
  const TargetPlan& plan_;
  const std::size_t unopened_;
  TargetHealth sum_;
  std::vector<BundleHealth> instance_;
};

}  // namespace exporter
