#pragma once

#include <span>
#include <vector>

#include "exporter/collect/layout.h"
#include "exporter/collect/ledger.h"
#include "pmu/scaling.h"

namespace exporter {

// The way from an instance's open groups to the tallies of one row.
class Outlet {
 public:
  // What a group has counted since it was last poured. None if the group is lost.
  using Share = std::optional<pmu::Increase>;

  Outlet(const Layout& layout, std::span<const Layout::Group* const> groups, Row& row,
         Ledger& ledger);

  // One share for each of the groups. `goes_on` is false for the last time.
  void Pour(std::span<const Share> shares, bool goes_on);

  // Gives tallies that are new in the middle of a reading a start to measure from.
  void Settle(pmu::Nanos since);

  void Detach();

  bool IsStarved(const Layout::Member& member) const;
  Row& row() const { return *row_; }

 private:
  struct Feed {
    std::size_t group = 0;
    const Layout::Member* member = nullptr;
    pmu::Coverage coverage;
    std::vector<Tally*> tallies;  // The member's own, then its sums.
  };

  std::uint64_t EnabledHere(const Feed& feed, std::span<const Share> shares) const;

  const Layout* layout_;
  Row* row_;
  std::vector<Feed> feeds_;
};

}  // namespace exporter
