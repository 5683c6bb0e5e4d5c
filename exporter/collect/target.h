#pragma once

#include <atomic>

#include "exporter/collect/scrapers.h"
#include "exporter/collect/sources.h"
#include "exporter/collect/target_status.h"
#include "exporter/plan/own_groups.h"
#include "exporter/series/table_builder.h"

namespace exporter {

class Target;

// What a round of discovery has prepared for one target. Target::Commit puts it into effect, and
// leaves in it what is to be closed.
struct TargetChange {
  std::shared_ptr<Target> target;
  Round round;
  std::vector<TargetSource> sources;
  std::vector<std::unique_ptr<Change>> changes;  // Of the sources that have any.
};

// The side of a target that readings see: its series, its sources and its statuses.
//
// Commits and readings each come in steps. The collector takes each step on all targets before the
// next one, so that slow sources are waited for together.
class Target {
 public:
  Target(const TargetConfig& config, pmu::Kernel& clock, const Scrapers& scrapers);

  void FreeCounters(TargetChange& change);
  void End();  // For a target that is removed.
  void Commit(TargetChange& change, const OwnGroups& own_groups, Deadline deadline);
  // `is_interim` says that another round follows at once, which will mend what is missing now.
  void FinishCommit(Deadline deadline, bool is_interim);

  // The selected ones of its bundles, if there are any. Only its own name selects a borrowed one.
  std::optional<BundleChoice> Choose(const Selection& selection) const;
  // Whether each of them has had a reading that began after `time`.
  bool WasReadAfter(const BundleChoice& bundles, pmu::Nanos time) const;
  void ForgetReadings() { read_at_.clear(); }

  void BeginReading(BundleChoice bundles, pmu::Nanos now);
  void ReadLead(Deadline deadline);
  // `snapshot` is the number of the next one.
  void FinishReading(Deadline deadline, pmu::Nanos window, std::uint64_t snapshot);

  // The statuses, and the figures of the last reading. Without a range, the tables have no rows.
  // `overdue` is set while discovery is.
  TargetReport Report(std::optional<TimeRange> range, const BundleChoice& bundles,
                      std::uint64_t snapshot, const Reason& overdue);

  void Reset(const std::set<std::string>& bundles) { store_.Reset(bundles); }
  // Drops the totals of the bundles that the target no longer has. Unless they were borrowed, only
  // a reload does that, so a bundle that `set bundle` takes away carries on when it is put back.
  void DropRemovedBundles(bool is_reload);
  void SetHeld(bool is_held) { sources_[0].source->SetHeld(is_held); }

  // Whether counters have got scarce since the last call. Any thread may call it.
  bool TakeRetestRequest() { return needs_retest_.exchange(false); }

  const TargetConfig& config() const { return live_.spec->config; }

 private:
  Sink MakeSink(Deadline deadline, bool is_reading = false);
  void SwitchSpec(const SpecAndLayout& next);
  void ReadReports(Deadline deadline, bool is_reading);
  void NotePacketSource(const Sink& sink);
  void AddUpHealth(bool is_interim);
  void UpdateStatus(const Reason& overdue = {});
  bool NoteBrokenBounds(const TargetReport& report, const BundleChoice& bundles);

  const std::string name_;
  pmu::Kernel& clock_;
  const Scrapers& scrapers_;
  std::atomic<bool> needs_retest_ = false;

  SpecAndLayout live_;
  SeriesStore store_;
  std::vector<TargetSource> sources_;  // They point into store_, so they are destroyed first.
  std::optional<TableBuilder> tables_;
  TargetHealth health_;
  std::vector<BundleHealth> bundle_health_;      // Without the gaps.
  std::map<std::string, Reason> broken_bounds_;  // By bundle, as of its last tables.
  TargetStatus status_;

  bool has_committed_ = false;  // In the commit that is under way, some source has.
  BundleChoice being_read_;
  std::vector<std::optional<pmu::Nanos>> read_at_;  // When each bundle's last reading began.
  pmu::Nanos counted_at_{};            // When the lead source's last read or commit ended.
  std::size_t starved_instances_ = 0;  // Summed over bundles.
  std::uint64_t birth_ = 0;            // As Count::birth, for the target's own counters.
};

}  // namespace exporter
