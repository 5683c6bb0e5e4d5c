#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "exporter/collect/finder.h"
#include "exporter/collect/layout.h"
#include "exporter/collect/ledger.h"
#include "exporter/collect/opener.h"
#include "exporter/collect/outcome.h"
#include "pmu/scaling.h"

namespace exporter {

// The open groups of one instance, and the way from them to its tallies.
class Meter {
 public:
  // Opens the groups that `old`, which may be null, does not have. Nothing counts before Start.
  Meter(Instance instance, std::shared_ptr<const Layout> layout, const Meter* old, Opener& opener);

  // Takes over from `old`, which has been retired.
  void Start(Meter* old, Ledger& ledger);

  // One read of each group.
  void Read() { Collect(true); }

  // Takes the last counts, and lets go of the tallies.
  void Retire();

  // Frees the counters now. Closing takes longer, and can wait until no scrape waits for it.
  void Disable();

  // Fills in one Outcome for each of the target's bundles.
  void Survey(std::span<Outcome> outcomes, const absl::Status& starvation) const;

  const Instance& instance() const { return instance_; }
  bool has_lost_group() const { return has_lost_group_; }
  bool has_failure() const;
  bool has_new_group() const;  // Before Start.
  bool has_ended() const;      // While its groups were being opened.

 private:
  struct Feed {
    const Layout::Member* member = nullptr;
    pmu::Coverage coverage;
    std::vector<Tally*> tallies;  // The member's own, then its sums.
  };

  struct Slot {
    const Layout::Group* layout = nullptr;
    pmu::Site site;
    std::optional<pmu::Group> group;
    std::optional<std::size_t> inherited;  // The old meter's slot whose group is to be taken over.
    absl::Status failure;
    bool is_lost = false;
    std::vector<Feed> feeds;
  };

  std::optional<std::size_t> FindOpen(const Layout::Group& layout, const pmu::Site& site) const;
  void Bind(Slot& slot, Ledger& ledger);
  std::uint64_t EnabledHere(const Slot& slot, const Feed& feed) const;
  void Collect(bool goes_on);
  void Pour(const Slot& slot, Feed& feed, bool goes_on);

  const Instance instance_;
  const std::shared_ptr<const Layout> layout_;
  std::vector<Slot> slots_;
  Row* row_ = nullptr;
  std::atomic<bool> has_lost_group_ = false;  // Set by a scrape, and seen by discovery.
};

}  // namespace exporter
