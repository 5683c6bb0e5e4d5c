#pragma once

#include <algorithm>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "absl/functional/function_ref.h"
#include "exporter/discover/labels.h"
#include "exporter/series/admission.h"
#include "exporter/series/bundle_totals.h"
#include "exporter/series/gaps.h"
#include "exporter/series/report.h"
#include "exporter/series/uncounted_time.h"

namespace exporter {

inline constexpr std::uint64_t kNoSnapshot = UINT64_MAX;

// All that is kept for the instances that share one set of labels.
struct Series {
  struct Entry {
    std::size_t layout_entry;  // Into GroupLayout::entries. It is valid while the totals are fed.
    BundleTotals totals;
  };

  std::shared_ptr<const Labels> labels;
  std::list<Entry> entries;
  int instances = 0;
  uid_t user = 0;  // That of its last instance.
  // The numbers of the first snapshot that can have it, and of the first with all of its counts.
  std::uint64_t first_snapshot = kNoSnapshot;
  std::uint64_t final_snapshot = kNoSnapshot;
  std::shared_ptr<const Labels> info;  // Those of its series in pmu_SCOPE_info, if it has one.

  ReportedCount packets{Cause::kNoPacketSource};
  ReportedCount calls;
  std::uint64_t birth_of_packets = 0;  // As Count::birth.
  // By source and event. The source's time has the empty name.
  std::map<std::string, std::map<std::string, ReportedCount>> reported;
  std::string key;  // Its name in a Report.

  std::weak_ptr<const void> pin;       // While that exists, an instance is expected back.
  std::optional<pmu::Nanos> ended_at;  // Since when it has had no instance, and no pin.

  const ReportedCount& Reported(const std::string& source, const std::string& event) const;
  // Why the plan cannot count here, if a reported counter that it cannot do without is absent.
  Reason ProblemOfEvents(const BundlePlan& plan) const;
  bool HasAnyEventOf(const BundlePlan& plan) const;

  // The totals that the plan's bundle already has here, or else new ones.
  BundleTotals& TotalsFor(std::size_t layout_entry, const std::shared_ptr<const BundlePlan>& plan);
};

// How long a series stays after its last instance.
struct Retention {
  bool lingers = false;  // If set, a series without an instance still shows its counters.
  pmu::Nanos linger{};
  std::size_t max_label_sets = SIZE_MAX;
};

// The bundles whose groups got far too few turns on the PMU, and on how many instances.
struct LostTurns {
  std::set<std::string> bundles;
  std::size_t instances = 0;
};

// A target's series. They outlast groups, so totals survive a reload and a stop. The store never
// drops a series that has an instance nor totals that are fed, so sources may point to those.
class SeriesStore {
 public:
  // Puts cpu="2" before cpu="10".
  struct NaturalOrder {
    bool operator()(const std::string& a, const std::string& b) const {
      return ::strverscmp(a.c_str(), b.c_str()) < 0;
    }
  };
  using SeriesByLabels = std::map<std::string, Series, NaturalOrder>;

  // Whether the scrapers of a bundle have had the totals of a series with these two snapshots.
  using DeliveryTest =
      std::function<bool(const std::string& bundle, std::uint64_t first, std::uint64_t final)>;

  explicit SeriesStore(DeliveryTest is_delivered = [](auto&&...) { return true; })
      : is_delivered_(std::move(is_delivered)) {}

  // Makes the series if it is new.
  Series& SeriesFor(const std::shared_ptr<const Labels>& labels, const std::string& key);
  // An instance has started or ended, so EndChange is due.
  void NoteChange() { has_changed_ = true; }
  bool has_changed() const { return has_changed_; }

  void set_retention(const Retention& retention) { retention_ = retention; }
  bool Lingers(const Series& series) const { return retention_.lingers && series.instances == 0; }

  // For a series that has no instance.
  void Drop(const Series& series, pmu::Nanos now);

  // Both drop the series that have lingered long enough. The first also gives the totals that have
  // begun to count their baseline. The totals of `unread` bundles stay as of their last reading.
  void EndChange(pmu::Nanos now);
  void EndReading(pmu::Nanos now, pmu::Nanos window, std::uint64_t snapshot = 1,
                  const std::set<std::string>& unread = {});

  void Reset(const std::set<std::string>& bundles);
  // The next reports will not follow on from the last ones.
  void BreakReports(Cause why_no_packets);
  void DropBundles(absl::FunctionRef<bool(const std::string&)> is_removed);

  // A group of the target should run for at least one in so many turns. Until the next reading has
  // ended, a larger number from before stays in force.
  void set_turns(std::size_t turns) {
    next_turns_ = turns;
    turns_ = std::max(turns_, turns);
  }
  std::size_t turns() const { return turns_; }
  LostTurns& lost_turns() { return lost_turns_; }

  Gaps& gaps() { return gaps_; }
  UncountedTime& uncounted() { return uncounted_; }
  Admission& admission() { return admission_; }  // For instances that need no descriptors.
  SeriesByLabels& by_labels() { return by_labels_; }
  const SeriesByLabels& by_labels() const { return by_labels_; }

  // The sum of all instances, for packets that are known only in total.
  Series& whole_target() { return whole_target_; }
  const Series& whole_target() const { return whole_target_; }

  // Visits whole_target() too.
  template <typename Action>
  void ForEachSeries(const Action& action) {
    if (in_order_.empty()) {
      for (auto& [text, series] : by_labels_) in_order_.push_back(&series);
    }
    for (Series* series : in_order_) action(*series);
    action(whole_target_);
  }

 private:
  void MakeRoom(pmu::Nanos now);
  void DropExpired(pmu::Nanos now);
  void NoteIfUnscraped(const Series& series, const char* message, pmu::Nanos now);

  const DeliveryTest is_delivered_;
  Retention retention_;
  Gaps gaps_;
  UncountedTime uncounted_;
  Admission admission_;
  bool has_changed_ = false;
  std::size_t turns_ = 1;
  std::size_t next_turns_ = 1;
  LostTurns lost_turns_;
  bool may_have_ended_series_ = false;
  SeriesByLabels by_labels_;
  // Empty after a change. A walk through the tree would miss the cache at each step.
  std::vector<Series*> in_order_;
  Series whole_target_{.labels = MakeLabels({}), .instances = 1};
};

}  // namespace exporter
