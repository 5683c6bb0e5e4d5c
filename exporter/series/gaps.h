#pragma once

#include <chrono>
#include <span>

#include "exporter/plan/bundle_health.h"
#include "pmu/perf/kernel.h"

namespace exporter {

// Work that a target's totals lack for a reason that has passed. The instances that count now do
// not show it, so it is kept here until a scrape has seen it in the status.
class Gaps {
 public:
  // A status is also read by people and by the status page, so it lasts this long at least.
  static constexpr std::chrono::seconds kShownFor{2};

  void Add(const Gap& gap, pmu::Nanos now);

  // Takes the health of the instances as it is now. If some were missing, and are no longer, and no
  // scrape has seen that, it becomes a gap.
  void Follow(std::span<const BundleHealth> bundles, pmu::Nanos now);

  // Adds the recent gaps to the bundles that could have counted. Returns how many instances.
  std::size_t AddTo(std::span<BundleHealth> bundles, pmu::Nanos now);

  void MarkShown() { is_shown_ = is_standing_shown_ = true; }

  std::uint64_t total() const { return total_; }

 private:
  Gap recent_;
  pmu::Nanos recent_at_{};
  bool is_shown_ = false;
  Gap standing_;  // The instances that are missing now.
  bool is_standing_shown_ = false;
  std::uint64_t total_ = 0;
};

}  // namespace exporter
