#pragma once

#include "absl/status/statusor.h"
#include "exporter/plan/group_layout.h"
#include "pmu/workloads/workload.h"

namespace exporter {

// One group of a layout, and where it is to count.
struct PlacedGroup {
  const GroupSpec* spec = nullptr;
  pmu::Site site;
};

// Runs a workload on the calling thread while the groups count, and gives the inputs of a check's
// formulas: each counter after its scale, `seconds`, `packets`, `calls` and the workload's own
// values. Each is the median of a few runs. A counter of several uncore units, or of several summed
// sockets, is their mean.
//
// The groups of a core or unit take one run each in turn, so that none is multiplexed. Fails with
// the reason.
absl::StatusOr<NamedValues> Measure(const pmu::Workload& workload, const GroupLayout& layout,
                                    std::span<const PlacedGroup> groups, const Host& host,
                                    pmu::Kernel& kernel);

}  // namespace exporter
