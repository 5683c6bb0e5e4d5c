#pragma once

#include <set>
#include <string>
#include <vector>

#include "exporter/config/config.h"

namespace exporter {

// How the commands have made the targets differ from the configuration. A failure changes nothing.
class Overrides {
 public:
  // Undoes SetBundles. What is stopped stays so, since its owner may be using the PMU.
  void Reload(const Config& config);

  // Without a target's name, each target takes those of the bundles that suit its scope.
  absl::Status SetBundles(const Config& config, const std::vector<std::string>& names,
                          const std::string& target);

  // No names means all.
  absl::Status SetStopped(const std::vector<std::string>& names, bool is_stopped);

  // The same names, or for none, those of all bundles in use. Fails for one that is not in use.
  absl::StatusOr<std::set<std::string>> InUse(const std::vector<std::string>& names) const;

  const std::vector<TargetConfig>& targets() const { return targets_; }
  std::set<std::string> Stopped() const;

 private:
  std::vector<TargetConfig> targets_;
  bool is_all_stopped_ = false;  // Then so are bundles that come later.
  std::set<std::string> stopped_;
};

}  // namespace exporter
