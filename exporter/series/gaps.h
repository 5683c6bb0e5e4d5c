#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "exporter/plan/bundle_choice.h"
#include "exporter/plan/bundle_health.h"
#include "pmu/perf/kernel.h"

namespace exporter {

// Work that a target's totals lack for a reason that has passed. The instances that count now do
// not show it, so it is kept here until a scrape has seen it in the status. That holds for each
// bundle by itself, as a scrape may ask for only some.
class Gaps {
 public:
  // A status is also read by people and by the status page, so it lasts this long at least.
  static constexpr std::chrono::seconds kShownFor{2};

  // The target's bundles, in their order. Those that stay keep their gaps.
  void SetBundles(const std::vector<std::shared_ptr<const Bundle>>& bundles);

  // Counts a reading of all bundles but the `unread`. Returns its number.
  std::uint64_t NoteReading(const std::set<std::string>& unread);
  // The last reading of these has gone to a scrape, and not only to a command.
  void MarkScraped(const BundleChoice& bundles);

  void Add(const Gap& gap, pmu::Nanos now);
  void AddToBundles(const std::set<std::string>& names, const Gap& gap, pmu::Nanos now);
  // Only for the bundles of which no scrape has got that reading, or a later one. Without a
  // reading, for all.
  void AddWhereUnscraped(std::optional<std::uint64_t> reading, const Gap& gap, pmu::Nanos now);

  // Takes the health of the instances as it is now. If some were missing, and are no longer, and no
  // scrape has seen that, it becomes a gap.
  void Follow(std::span<const BundleHealth> bundles, pmu::Nanos now);

  // Adds the recent gaps to the bundles that could have counted. Returns the most instances.
  std::size_t AddTo(std::span<BundleHealth> bundles, pmu::Nanos now);

  std::uint64_t total() const { return total_; }

 private:
  struct OfBundle {
    std::string name;
    std::uint64_t last_reading = 0;
    std::uint64_t scraped_reading = 0;
    Gap recent;
    pmu::Nanos recent_at{};
    bool is_shown = false;
    bool is_standing_shown = false;
  };

  void AddWhere(absl::FunctionRef<bool(const OfBundle&)> lacks, const Gap& gap, pmu::Nanos now);

  std::vector<OfBundle> bundles_;
  std::uint64_t readings_ = 0;
  Gap standing_;  // The instances that are missing now.
  std::uint64_t total_ = 0;
};

}  // namespace exporter
