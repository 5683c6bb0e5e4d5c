#pragma once

#include "exporter/regions/handover.h"
#include "exporter/regions/region_series.h"

namespace exporter {

// Adds what a thread writes under one handover to a series for each region, under one layout.
class HandoverFeed {
 public:
  // `thread` gives the labels and the layout, and must outlive it. Without a handover, as for a
  // stopped target, it only keeps the series of the regions that it is told to keep.
  HandoverFeed(std::shared_ptr<Handover> handover, const InstanceGroups& thread, ProbeLink link,
               RegionSeriesPool& pool, SeriesStore& store, pmu::Nanos now);
  HandoverFeed(const HandoverFeed&) = delete;
  HandoverFeed& operator=(const HandoverFeed&) = delete;
  ~HandoverFeed() { pool_.Release(by_region_.size()); }

  // Keeps a region's series published although the thread has not entered it under this handover.
  void Keep(std::uint64_t region) { AccumulatorFor(region); }
  std::vector<std::uint64_t> Regions() const;

  void Read(pmu::Nanos now, DeltaAccumulator::ReadKind kind);

  // Why the last Read left records unread, if it did.
  const absl::Status& unread() const { return unread_; }
  void AddHealth(std::span<BundleHealth> bundles, const Starvation& starvation) const;

  const std::shared_ptr<Handover>& handover() const { return handover_; }

 private:
  DeltaAccumulator* AccumulatorFor(std::uint64_t region);
  void AddCalls(const RegionMemory::RegionDelta& delta, Series& series) const;

  const std::shared_ptr<Handover> handover_;
  const InstanceGroups& thread_;
  const ProbeLink link_;
  RegionSeriesPool& pool_;
  SeriesStore& store_;
  const std::vector<GroupSpec> groups_;  // They have only members.
  std::vector<bool> is_fed_;             // For each of the layout's entries.
  std::map<std::uint64_t, DeltaAccumulator> by_region_;
  std::vector<DeltaAccumulator*> by_record_;  // In the order of the shared memory's records.
  pmu::Nanos read_at_;
  absl::Status unread_;
};

}  // namespace exporter
