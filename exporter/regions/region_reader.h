#pragma once

#include "exporter/base/mapping.h"
#include "exporter/count/instance_groups.h"
#include "exporter/regions/region_finder.h"
#include "exporter/regions/region_memory.h"
#include "exporter/regions/region_series.h"

namespace exporter {

// Hands one thread's groups to its probe, and adds what the thread then writes into shared memory
// to a series for each region. It never reads a group, so it interrupts no CPU.
class RegionReader {
 public:
  RegionReader(std::shared_ptr<InstanceGroups> groups, ProbeLink link, pmu::Nanos now);
  ~RegionReader();

  // Takes over the regions of the finished reader that this one replaces, so that their series stay
  // published through a reload or a stop.
  void KeepRegionsOf(const RegionReader& old, RegionSeriesPool& pool, SeriesStore& store);

  void Read(RegionSeriesPool& pool, SeriesStore& store, pmu::Nanos now,
            DeltaAccumulator::ReadKind kind = DeltaAccumulator::ReadKind::kOrdinary);

  // Adds the last counts, and lets go of the series.
  void Finish(RegionSeriesPool& pool, SeriesStore& store, pmu::Nanos now);

  // The probe has copies of the descriptors, so closing the exporter's would not stop the groups.
  void DisableGroups() {
    for (const InstanceGroups::OpenGroup& open : groups_->open_groups()) open.group->Disable();
  }

  void AddHealth(std::span<BundleHealth> bundles, const absl::Status& starvation) const
      PMU_REQUIRES(scrape_mutex);

  const Labels& thread_labels() const { return *groups_->instance().labels; }

 private:
  bool HandOverGroups();
  DeltaAccumulator* AccumulatorFor(std::uint64_t region, RegionSeriesPool& pool,
                                   SeriesStore& store);
  absl::Status HandoverProblem() const;

  const std::shared_ptr<InstanceGroups> groups_;
  const std::vector<const GroupSpec*> specs_;
  const ProbeLink link_;
  std::uint32_t handover_number_ = 0;  // Zero unless the probe was sent the groups.
  std::optional<Mapping> mapping_;
  std::optional<RegionMemory> memory_;
  std::map<std::uint64_t, DeltaAccumulator> by_region_;
  std::vector<DeltaAccumulator*> by_record_;  // In the order of the shared memory's records.
  std::vector<std::uint64_t> finished_regions_;
  const pmu::Nanos started_at_;
  pmu::Nanos read_at_;
  bool is_over_limit_ = false;
};

}  // namespace exporter
