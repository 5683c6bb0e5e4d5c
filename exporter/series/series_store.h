#pragma once

#include <algorithm>
#include <cstring>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "exporter/discover/labels.h"
#include "exporter/series/bundle_totals.h"
#include "exporter/series/dataplane_totals.h"
#include "exporter/series/gaps.h"

namespace exporter {

// All that is kept for the instances that share one set of labels.
struct Series {
  struct Entry {
    std::size_t layout_entry;  // Into GroupLayout::entries. It is valid while the totals are fed.
    BundleTotals totals;
  };

  std::shared_ptr<const Labels> labels;
  std::shared_ptr<const Labels> info;  // Those of its series in pmu_SCOPE_info, if it has one.
  std::string packet_key;              // Its name in PacketReading::by_instance.
  int instances = 0;
  std::uint32_t owner = 0;  // For a region, the user whose program reports it.
  bool is_pinned = false;   // It is kept without any instance, as its backend expects one back.
  bool was_read = false;    // It has been in a reading.
  // The number of the first reading that held all of its counts. None while it has an instance.
  std::optional<std::uint64_t> final_reading;
  std::optional<pmu::Nanos> ended_at;  // Since when it has had no instance, and no pin.
  PacketTotal packets;
  std::unique_ptr<DataplaneTotals> dataplane;  // Null until a bundle has such events.
  std::list<Entry> entries;

  // The totals that the plan's bundle already has here, or else new ones.
  BundleTotals& TotalsFor(std::size_t layout_entry, const std::shared_ptr<const BundlePlan>& plan);
};

// How long a series stays after its last instance.
struct Retention {
  bool lingers = false;  // If set, a series without an instance still shows its counters.
  pmu::Nanos linger{};
  std::size_t max_label_sets = SIZE_MAX;
};

// The bundles whose groups got far fewer turns on the PMU than they should, and on how many
// instances.
struct LostTurns {
  std::set<std::string> bundles;
  std::size_t instances = 0;
};

// A target's series. They outlast groups, so totals survive a reload and a stop. The store never
// drops a series that has an instance or is pinned, nor totals that are fed, so backends may point
// to those.
class SeriesStore {
 public:
  // Puts cpu="2" before cpu="10".
  struct NaturalOrder {
    bool operator()(const std::string& a, const std::string& b) const {
      return ::strverscmp(a.c_str(), b.c_str()) < 0;
    }
  };
  using SeriesByLabels = std::map<std::string, Series, NaturalOrder>;

  // Makes the series if it is new.
  Series& SeriesFor(const std::shared_ptr<const Labels>& labels, const std::string& packet_key);

  void set_retention(const Retention& retention) { retention_ = retention; }
  bool Lingers(const Series& series) const { return retention_.lingers && series.instances == 0; }

  // Drops series that linger, the oldest first, until `wanted` more fit. Returns whether they do.
  bool MakeRoom(std::size_t wanted, pmu::Nanos now);
  // For a series that has no instance and is not pinned.
  void Drop(const Series& series, pmu::Nanos now);

  // Both drop the series that have lingered long enough. The first also gives the totals that have
  // begun to count their baseline. The totals of `unread` bundles stay as of their last reading.
  void EndChange(pmu::Nanos now);
  void EndReading(pmu::Nanos now, pmu::Nanos window, const std::set<std::string>& unread = {});

  void Reset(const std::set<std::string>& bundles);
  void DropBundlesOtherThan(const std::set<std::string>& bundles);

  // A group of the target should run for at least one in so many turns. Until the next reading has
  // ended, a larger number from before stays in force.
  void set_turns(std::size_t turns) {
    next_turns_ = turns;
    turns_ = std::max(turns_, turns);
  }
  std::size_t turns() const { return turns_; }
  LostTurns& lost_turns() { return lost_turns_; }

  Gaps& gaps() { return gaps_; }
  SeriesByLabels& by_labels() { return by_labels_; }
  const SeriesByLabels& by_labels() const { return by_labels_; }

  // The sum of all instances, for packets that are known only in total.
  Series& whole_target() { return whole_target_; }
  const Series& whole_target() const { return whole_target_; }

  // Visits whole_target() too.
  template <typename Action>
  void ForEachSeries(const Action& action) {
    for (auto& [text, series] : by_labels_) action(series);
    action(whole_target_);
  }

 private:
  void DropExpired(pmu::Nanos now);

  Retention retention_;
  Gaps gaps_;
  std::size_t turns_ = 1;
  std::size_t next_turns_ = 1;
  LostTurns lost_turns_;
  bool may_have_ended_series_ = false;
  SeriesByLabels by_labels_;
  Series whole_target_{.labels = MakeLabels({}), .instances = 1};
};

}  // namespace exporter
