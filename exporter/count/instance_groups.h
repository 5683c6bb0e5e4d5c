#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "exporter/count/group_opener.h"
#include "exporter/discover/finder.h"
#include "exporter/plan/bundle_health.h"
#include "exporter/regions/region_reader.h"
#include "exporter/series/delta_accumulator.h"

namespace exporter {

// The open groups of one instance.
class InstanceGroups {
 public:
  // Opens the groups that `old`, which may be null, does not have. Nothing counts before Start.
  InstanceGroups(Instance instance, std::shared_ptr<const GroupLayout> layout,
                 const InstanceGroups* old, Opener& opener);
  ~InstanceGroups();

  // EventKinds over from `old`, which has been retired.
  void Start(InstanceGroups* old, SeriesStore& ledger, pmu::Nanos now);

  // One read of each group.
  void Read(pmu::Nanos now) { Collect(now, true); }

  // EventKinds the last counts, and lets go of the tallies.
  void Retire(pmu::Nanos now);

  // Fills in one BundleHealth for each of the target's bundles.
  void Survey(std::span<BundleHealth> outcomes, const absl::Status& starvation) const;

  const Instance& instance() const { return instance_; }
  bool has_lost_group() const { return has_lost_group_; }
  bool has_failure() const;
  bool has_new_group() const;  // Before Start.
  bool has_ended() const;      // While its groups were being opened.

 private:
  struct Slot {
    const GroupSpec* layout = nullptr;
    pmu::Site site;
    std::optional<pmu::Group> group;
    std::optional<std::size_t> inherited;  // The old meter's slot whose group is to be taken over.
    absl::Status failure;
    bool is_lost = false;
  };

  void OpenOnEachPlace(const GroupSpec& group, const InstanceGroups* old, Opener& opener,
                       pmu::UniqueFd& cgroup);
  std::optional<std::size_t> FindOpen(const GroupSpec& layout, const pmu::Site& site) const;
  void Collect(pmu::Nanos now, bool goes_on);
  void Disable();

  const Instance instance_;
  const std::shared_ptr<const GroupLayout> layout_;
  std::vector<Slot> slots_;
  // After Start, one of these two.
  std::optional<DeltaAccumulator> outlet_;
  std::unique_ptr<RegionReader> tap_;
  std::atomic<bool> has_lost_group_ = false;  // Set by a scrape, and seen by discovery.
};

}  // namespace exporter
