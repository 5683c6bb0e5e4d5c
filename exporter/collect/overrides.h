#pragma once

#include <set>
#include <string>
#include <vector>

#include "exporter/config/config.h"

namespace exporter {

// The targets as `stop`, `start` and `set bundle` have changed them. A failure changes nothing.
class Overrides {
 public:
  // Undoes SetBundles. Stopped bundles stay stopped, as whoever stopped them may be using the PMU.
  void Reload(const Config& config);

  // Without a target's name, each target takes those of the bundles that suit its scope.
  absl::Status SetBundles(const Config& config, const std::vector<std::string>& names,
                          const std::string& target);

  // An empty list of names means all bundles.
  absl::Status SetStopped(const std::vector<std::string>& names, bool is_stopped);

  // Returns `names`, or all bundles in use if it is empty. Fails for a bundle that is not in use.
  absl::StatusOr<std::set<std::string>> InUse(const std::vector<std::string>& names) const;

  const std::vector<TargetConfig>& targets() const { return targets_; }
  // The one of that name, or all if it is empty.
  absl::StatusOr<std::vector<TargetConfig>> TargetsNamed(const std::string& name) const;
  bool is_all_stopped() const { return is_all_stopped_; }
  std::set<std::string> Stopped() const { return is_all_stopped_ ? InUse({}).value() : stopped_; }

 private:
  std::vector<TargetConfig> targets_;
  bool is_all_stopped_ = false;  // If set, bundles that are added later are stopped too.
  std::set<std::string> stopped_;
};

}  // namespace exporter
