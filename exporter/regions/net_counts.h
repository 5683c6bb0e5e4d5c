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
  NetCounts(std::span<const GroupSpec* const> groups, pmu::Nanos start);

  // Takes the probe's latest measurements of its own cost. Once for each reading, before Begin.
  void FollowOwnCost(RegionMemory& memory);

  // Takes what each record has gained, by record. Those must stay valid for Of.
  void Begin(std::span<const RegionMemory::RegionDelta* const> reads, pmu::Nanos now);

  // Fills `deltas` with one for each group. They and the result are valid until the next call.
  DeltaAccumulator::Estimate Of(std::size_t record, DeltaAccumulator::Deltas& deltas);

 private:
  using Words = std::vector<double>;  // As in a sample: each group's two times, and its counts.

  // Of one stretch. A group's counts are those of a stretch in which it is on the PMU.
  struct OwnCost {
    Words mean;
    Words measurements;
  };

  // Nanoseconds of the readings that were published. Each weighs less as it gets older.
  struct Recent {
    double time = 0;
    double too_little = 0;  // What long stretches took beyond what the samples gave them.
    double too_much = 0;
  };

  struct Region {
    Words last_means;  // Of a stretch, when one was last sampled.
    double fit = 1;    // From FitToPackets, at that time too.
    pmu::Nanos read_at{};
    pmu::Nanos withheld_until{};
    Recent recent;
    // The others are of this reading.
    const RegionMemory::RegionDelta* read = nullptr;
    Words gross;
    Words own_cost;
    double elapsed = 0;

    double Time() const { return fit * std::max(gross[0] - own_cost[0], 0.0); }
    double ShareRead() const;
  };

  // Whether the samples have told the time of long stretches well enough. Once for each reading.
  static bool AdmitLongStretches(Region& region);
  static Words Gross(Region& region, const RegionMemory::RegionDelta& read);
  Words OwnCostIn(const Words& gross, const RegionMemory::RegionDelta& read) const;
  // For word `i`, the share of the time for which its group was on the PMU. One for an enabled
  // time.
  double ShareOnPmu(std::size_t i, const auto& words) const;

  const pmu::Nanos start_;
  std::vector<bool> includes_probe_;  // These two are for each word.
  std::vector<std::size_t> first_of_group_;
  std::array<OwnCost, kProbeStretchKinds> own_costs_;
  std::vector<Region> regions_;  // By record.
  double overcharge_ = 0;        // Nanoseconds for each stretch, going by this reading.
  std::vector<std::uint64_t> net_;
  std::vector<std::uint64_t> doubts_;
};

}  // namespace exporter
