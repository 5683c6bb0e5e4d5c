#pragma once

#include <map>
#include <memory>

#include "exporter/count/sink.h"
#include "exporter/regions/handover.h"

namespace exporter {

// One thread under one layout, and the regions for which it has been admitted.
struct RegionOwner {
  std::shared_ptr<InstanceGroups> groups;
  ProbeLink link;
  SpecAndLayout target;
  std::shared_ptr<const void> pin;
  std::map<std::uint64_t, std::unique_ptr<Admission::Seat>> seats;  // By region.
};

// Adds what a thread writes under one handover to a series for each region.
class HandoverFeed {
 public:
  // `thread` must outlive it. Without a handover, as for a stopped target, it only keeps the series
  // of the regions that it is told to keep.
  HandoverFeed(std::shared_ptr<Handover> handover, RegionOwner& thread, pmu::Nanos now);

  // Keeps a region's series published although the thread has not entered it under this handover.
  void Keep(std::uint64_t region, Sink& sink) { AccumulatorFor(region, sink, std::nullopt); }
  void Drop(std::uint64_t region) { by_region_.erase(region); }
  std::vector<std::uint64_t> Regions() const;

  void Read(Sink& sink, DeltaAccumulator::ReadKind kind);
  // As of the last Read: whether records wait for their regions' names, and why others were
  // dropped.
  bool lacks_name() const { return lacks_name_; }
  const Reasons& past_limits() const { return past_limits_; }

  void AddHealth(std::span<BundleHealth> bundles, const Starvation& starvation) const;
  const std::shared_ptr<Handover>& handover() const { return handover_; }

 private:
  DeltaAccumulator* AccumulatorFor(std::uint64_t region, Sink& sink,
                                   std::optional<pmu::Nanos> since);

  const std::shared_ptr<Handover> handover_;
  RegionOwner& thread_;
  const std::vector<GroupSpec> groups_;  // They have only members.
  std::map<std::uint64_t, std::unique_ptr<DeltaAccumulator>> by_region_;
  std::vector<std::uint64_t> records_;  // The region of each of the shared memory's records.
  pmu::Nanos read_at_;
  bool lacks_name_ = false;
  Reasons past_limits_;
};

}  // namespace exporter
