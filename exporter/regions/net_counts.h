#pragma once

#include <array>
#include <span>
#include <vector>

#include "exporter/plan/group_layout.h"
#include "exporter/regions/region_memory.h"
#include "exporter/series/delta_accumulator.h"

namespace exporter {

// Turns what a probe has read into what its regions have cost. It takes the probe's own cost off,
// and fills in for the stretches that were not sampled.
class NetCounts {
 public:
  explicit NetCounts(std::span<const GroupSpec* const> groups);

  // Takes the probe's latest measurements of its own cost. Once for each reading, before Of.
  void FollowOwnCost(RegionMemory& memory);

  // Fills `deltas` with one for each group. They and the result are valid until the next call.
  DeltaAccumulator::Estimate Of(std::size_t record, const RegionMemory::RegionDelta& read,
                                DeltaAccumulator::Deltas& deltas);

 private:
  using Words = std::vector<double>;  // As in a sample: each group's two times, and its counts.

  struct OwnCost {
    Words mean;
    double measurements = 0;
  };

  Words Gross(std::size_t record, const RegionMemory::RegionDelta& read);

  std::vector<bool> includes_probe_;  // For each word.
  std::array<OwnCost, kProbeStretchKinds> own_costs_;
  std::vector<Words> last_means_;  // For each record, of a stretch when one was last sampled.
  std::vector<std::uint64_t> net_;
  std::vector<std::uint64_t> group_costs_;
};

}  // namespace exporter
