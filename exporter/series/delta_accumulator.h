#pragma once

#include <span>
#include <vector>

#include "exporter/plan/group_layout.h"
#include "exporter/series/series_store.h"
#include "pmu/perf/scaling.h"

namespace exporter {

// The way from an instance's open groups to the tallies of one row.
class DeltaAccumulator {
 public:
  // What a group has counted since it was last poured. None if the group is lost.
  using Share = std::optional<pmu::GroupDelta>;

  DeltaAccumulator(const GroupLayout& layout, std::span<const GroupSpec* const> groups, Series& row,
                   SeriesStore& ledger);

  // One share for each of the groups. `goes_on` is false for the last time.
  void Add(std::span<const Share> shares, bool goes_on);

  // Gives tallies that are new in the middle of a reading a start to measure from.
  void BeginAt(pmu::Nanos since);

  void Detach();

  bool IsStarved(const GroupMember& member) const;
  Series& row() const { return *row_; }

 private:
  struct Feed {
    std::size_t group = 0;
    const GroupMember* member = nullptr;
    pmu::MultiplexScaler coverage;
    std::vector<BundleTotals*> tallies;  // The member's own, then its sums.
  };

  std::uint64_t EnabledHere(const Feed& feed, std::span<const Share> shares) const;

  const GroupLayout* layout_;
  Series* row_;
  std::vector<Feed> feeds_;
};

}  // namespace exporter
