#pragma once

#include <list>

#include "exporter/regions/handover_feed.h"

namespace exporter {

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
