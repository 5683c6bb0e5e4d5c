#pragma once

#include <list>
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
  // As of the last Read: whether records wait for their names, and why others were dropped.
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

// Counts the regions of one thread, under one layout and one set of labels. It never reads a group,
// so it interrupts no CPU.
class RegionReader {
 public:
  // What a thread's reader leaves to the next one.
  struct Carryover {
    std::vector<std::shared_ptr<Handover>> handovers;  // The oldest first.
    std::vector<std::uint64_t> regions;
    std::string labels;
    // Whether calls that the thread made before its first handover are missing from totals that had
    // already been published. It is cleared when that has been reported.
    bool is_late_start_a_gap = false;
    bool is_first_handover = true;
    Reason abandonment;
  };

  // Goes on with the last of the earlier handovers if `groups` are its groups, and else makes one.
  // `groups` must be enabled.
  RegionReader(std::shared_ptr<InstanceGroups> groups, const ProbeLink& link,
               std::shared_ptr<const void> pin, Carryover earlier, Sink& sink);

  void Read(Sink& sink, DeltaAccumulator::ReadKind kind = DeltaAccumulator::ReadKind::kOrdinary);

  // For each round of discovery. It moves the handovers that the thread has let go of to `retired`,
  // and with `is_retry` asks for a new one if the last has failed.
  void Maintain(bool is_retry, Sink& sink, std::vector<std::shared_ptr<Handover>>& retired);

  // After a last Read, when the thread or its probe is gone: why some calls will never be counted.
  Reason Remains() const;
  // After a last Read. It lets go of the series.
  Carryover Finish();

  void AddHealth(std::span<BundleHealth> bundles, const Starvation& starvation) const;
  // Why the probe has stopped for good, if it has.
  Reason Abandonment() const;

  InstanceGroups& groups() const { return *thread_.groups; }
  const ProbeLink& link() const { return thread_.link; }

 private:
  Handover* current() const { return feeds_.back().handover().get(); }  // Null without groups.
  void ReportLateStart(Sink& sink);

  RegionOwner thread_;
  // The last is that of the current groups. A call that was open when those took over, or that
  // ended before the thread noticed, is written under an earlier handover.
  std::list<HandoverFeed> feeds_;
  pmu::Nanos read_at_;
  bool is_late_start_a_gap_;
  const bool is_first_handover_;
  const Reason earlier_abandonment_;  // It stands until the probe takes another handover.
};

}  // namespace exporter
