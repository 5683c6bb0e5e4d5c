#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "exporter/collect/overrides.h"
#include "exporter/collect/scrapers.h"
#include "exporter/series/snapshot.h"

namespace exporter {

// The bundles that commands count on the daemon's targets for a while. Each is a copy under a name
// of its own. So it has its own totals, no other reader sees it, and it shares the events of an
// original that the target counts anyway.
class Loans {
 public:
  using Borrower = std::uint64_t;
  using ByTarget = std::map<std::string, BundleList>;

  // Both return whether anything has changed.
  bool Add(Borrower borrower, const ByTarget& bundles);
  bool End(Borrower borrower) { return by_borrower_.erase(borrower) > 0; }

  bool Has(Borrower borrower) const { return by_borrower_.contains(borrower); }
  std::size_t size() const { return by_borrower_.size(); }

  // Adds the copies to those of `overrides`. A copy is stopped whenever its original would be.
  void AddTo(const Overrides& overrides, std::vector<TargetConfig>& targets,
             std::set<std::string>& stopped) const;

  Selection SelectionOf(Borrower borrower) const;
  // Gives a snapshot of that selection the names that the borrower asked for.
  void RestoreNames(Borrower borrower, Snapshot& snapshot) const;

 private:
  struct Loan {
    std::string target;
    std::shared_ptr<const Bundle> original;
    std::shared_ptr<const Bundle> copy;
  };

  std::map<Borrower, std::vector<Loan>> by_borrower_;
};

}  // namespace exporter
