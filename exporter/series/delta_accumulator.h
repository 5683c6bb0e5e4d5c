#pragma once

#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "exporter/plan/bundle_health.h"
#include "exporter/plan/group_layout.h"
#include "exporter/series/series_store.h"
#include "pmu/perf/scaling.h"

namespace exporter {

// What to report for a target's groups that get no counters.
struct Starvation {
  Reason lasting;            // The group has waited for longer than rotation takes.
  Reason before_first_turn;  // It has never run, but may only be waiting for its turn.
  Reason lost_turns;         // It ran, but far less than our own groups explain.
};

// Scales the deltas of one instance's groups for multiplexing, and adds them to the totals of its
// series. While it exists, it counts as an instance of that series.
class DeltaAccumulator {
 public:
  // One for each group: what it has counted since the last Add, or none if the group is lost.
  using Deltas = std::vector<std::optional<pmu::GroupDelta>>;

  // A group that waits for the PMU in an instance's last reading does not make its series starved.
  enum class ReadKind { kOrdinary, kLast };

  // For the deltas of a probe.
  struct Estimate {
    double sampled_share;  // It has read around this share of the calls. The deltas are for all.
    std::span<const std::uint64_t>
        doubts;          // By group, the nanoseconds by which its reads may have put the time off.
    bool is_impossible;  // The deltas then lack the region's work.
  };

  // `layout` and `store` must outlive it. With a `domain`, the instance lies in that one alone.
  DeltaAccumulator(const GroupLayout& layout, std::span<const GroupSpec* const> groups,
                   Series& series, SeriesStore& store, std::optional<std::size_t> domain = {});
  DeltaAccumulator(const DeltaAccumulator&) = delete;
  DeltaAccumulator& operator=(const DeltaAccumulator&) = delete;
  ~DeltaAccumulator();

  // It looks only at the deltas of the groups that the wanted bundles need.
  void Add(const Deltas& deltas, ReadKind kind, const BundleChoice& wanted = {},
           const Estimate& estimate = {1, {}, false});
  // For an instance that counts these itself, along with its groups.
  void AddCalls(std::uint64_t calls, std::uint64_t packets);

  // These three are for the events that are reported by instance, which they know by name.
  void AddReported(absl::string_view event, std::uint64_t increase);
  // For `is_fixed`, see Breakdown.
  void AddPart(absl::string_view event, const std::string& part, std::uint64_t increase,
               bool is_fixed);
  // The event's increase is not known. That stays in the health until the next AddReported of it.
  void MarkLack(absl::string_view event, const Reason& why);

  // CPU time of the instance that its groups do not show, as counted or as uncounted.
  UncountedTime& uncounted() { return store_.uncounted(); }
  bool has_groups() const {
    return std::ranges::any_of(entries_,
                               [](const FedEntry& entry) { return !entry.parts.empty(); });
  }

  // Says that some work is missing from the deltas of this reading.
  void MarkGap();

  // Visits the index of each group that has waited so long for counters that it has left a gap.
  void ForEachStarvedGroup(absl::FunctionRef<void(std::size_t)> visit) const;

  // For an instance that appears in the middle of a reading: its ratios start from `since`.
  void BeginAt(pmu::Nanos since);

  // Marks each bundle as counting or as starved, apart from those whose groups are lost.
  void AddHealth(std::span<BundleHealth> bundles, const Starvation& starvation) const;

 private:
  // The counts of one part of a plan in one group.
  struct Feed {
    std::size_t group = 0;
    const GroupMember* member = nullptr;
    pmu::MultiplexScaler scaler;
    std::vector<double> rates;  // Counts per nanosecond in its latest turn, if groups take turns.
  };

  // One entry's feeds, and the totals that they go to. A cgroup has a feed on each CPU for each
  // part.
  struct FedEntry {
    std::size_t index = 0;  // Into GroupLayout::entries.
    std::vector<std::vector<Feed>> parts;
    std::vector<BundleTotals*> totals;  // The entry's own, then those of its sums.
    bool is_lost = false;
  };

  struct Times {
    std::uint64_t enabled = 0;
    std::uint64_t running = 0;
    std::uint64_t carried_wait = 0;
  };

  struct Enabled {
    std::uint64_t time = 0;
    bool has_unplaced_wait = false;  // `time` lacks a wait that may belong to another kind of core.
  };

  // A counter that is reported by instance, in one of the totals that the instance feeds.
  struct ReportedFeed {
    const PlannedCounter* counter = nullptr;
    BundleTotals* totals = nullptr;
    std::size_t entry = 0;
    Reason lack;
  };

  FedEntry& EntryOf(std::size_t index);
  // Returns whether the feed has a gap that no status of starvation will show.
  bool AddFeed(Feed& feed, const FedEntry& entry, const Deltas& deltas, ReadKind kind,
               const Estimate& estimate, Times& times);
  // Keeps `feed.rates` up to date. Returns the nanoseconds of waiting to estimate from those rates
  // now, because the group may get no further turn. That is usually 0.
  std::uint64_t FollowTurns(Feed& feed, const pmu::GroupDelta& delta, std::uint64_t enabled,
                            ReadKind kind) const;
  std::uint64_t RunningOfHardware(const Deltas& deltas) const;
  Enabled EnabledInDomain(const FedEntry& entry, const pmu::GroupDelta& own,
                          const Deltas& deltas) const;

  const GroupLayout& layout_;
  Series& series_;
  SeriesStore& store_;
  std::vector<FedEntry> entries_;
  std::vector<ReportedFeed> reported_;
  std::vector<std::size_t> hardware_groups_;  // Only a thread on a hybrid CPU has any.
};

}  // namespace exporter
