#include "exporter/plan/own_groups.h"

#include <algorithm>
#include <map>

#include "exporter/plan/group_layout.h"

namespace exporter {

void OwnGroups::Add(const GroupLayout& layout) {
  std::map<std::size_t, std::size_t> by_domain;
  std::size_t most = 0;
  std::size_t summed = 0;  // These share the counters of units that have domains of their own.
  for (const GroupSpec& group : layout.groups) {
    if (!group.events[0].NeedsPmuCounter()) continue;
    if (layout.domains[group.domain].is_summed) {
      ++summed;
    } else {
      most = std::max(most, ++by_domain[group.domain]);
    }
  }
  if (layout.kind->CountsOnUnits()) {
    on_units += most + summed;
  } else {
    (layout.kind->FollowsThreads() ? on_threads : on_cpus) += most;
  }
}

// A thread's groups rotate among themselves, and may find room beside only one of their CPU's.
std::size_t OwnGroups::TurnsOf(const TargetKind& kind) const {
  const auto turns = [](std::size_t groups) { return std::max<std::size_t>(groups, 1); };
  if (kind.CountsOnUnits()) return turns(on_units);
  return turns(on_cpus) * (kind.FollowsThreads() ? turns(on_threads) : 1);
}

}  // namespace exporter
