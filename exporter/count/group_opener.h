#pragma once

#include <map>
#include <utility>

#include "absl/status/statusor.h"
#include "exporter/discover/finder.h"
#include "exporter/plan/group_layout.h"
#include "pmu/base/unique_fd.h"

namespace exporter {

// Opens the groups of one round of discovery. Thousands of them may fail for the same cause, so
// each cause is explained only once.
class GroupOpener {
 public:
  GroupOpener(pmu::Kernel& kernel, const pmu::Roots& roots) : kernel_(kernel), roots_(roots) {}

  absl::StatusOr<pmu::Group> Open(const GroupSpec& group, const pmu::Site& site);
  // `directory` keeps the cgroup open from one call to the next.
  absl::StatusOr<pmu::Group> OpenInCgroup(const GroupSpec& group, int cpu, const Instance& instance,
                                          pmu::UniqueFd& directory);

 private:
  pmu::Kernel& kernel_;
  const pmu::Roots& roots_;
  std::map<std::pair<const GroupSpec*, int>, Reason> problems_;  // By group and errno.
};

}  // namespace exporter
