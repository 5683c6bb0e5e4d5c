#pragma once

#include <array>
#include <optional>

#include "absl/status/status.h"
#include "exporter/packets/dataplane_reading.h"
#include "exporter/plan/bundle_plan.h"
#include "exporter/series/packet_total.h"
#include "exporter/series/reading_history.h"

namespace exporter {

// The totals of the dataplane's events on one series, which all of its bundles share. They have a
// history of their own, since a dataplane may publish its counts long after it made them.
class DataplaneTotals {
 public:
  // A dataplane's counts for the series, at one moment.
  struct Sample {
    DataplaneCounts counts;
    PacketCounts packets;  // As of the same moment.
    std::uint64_t generation = 0;
    pmu::Nanos time{};
    // For each count that is absent, the Problem that this is for a bundle that needs it. Where
    // nothing is amiss, as for the drops of a worker whose target has them, there is none.
    pmu::ByDataplaneEvent<absl::Status> lacks;
  };

  void Update(Sample sample);
  // The source did not answer this time. Its next counts may still follow on from the last ones.
  void MarkUnknown(const absl::Status& problem);
  // The next counts will not follow on from the last ones.
  void Break() { last_.reset(); }

  // Records the totals, unless they are the dataplane's same publication as before. Ratios then
  // keep their values.
  void EndReading(pmu::Nanos window);
  void Reset() { history_.Restart(TimeRange::kSinceReset); }

  // The series has no instance. Until the next Update, it has the totals that it ever had.
  void Linger() { is_lingering_ = true; }

  bool Has(std::size_t event) const {
    return is_lingering_ ? has_had_[event] : last_ && problem_.ok() && last_->counts[event];
  }
  bool HasAnyOf(const BundlePlan& plan) const;
  // Why the plan cannot count here, if a counter that it cannot do without is absent.
  absl::Status ProblemFor(const BundlePlan& plan) const;

  // A Record has a count for each pmu::DataplaneEvent. Its two times are those that they cover.
  const ReadingHistory& history() const { return history_; }

 private:
  std::optional<Sample> last_;
  absl::Status problem_;  // Why the source did not answer.
  pmu::ByDataplaneEvent<bool> has_had_{};
  bool is_lingering_ = false;
  std::array<std::uint64_t, std::size_t{kCounts} + pmu::kDataplaneEvents> totals_{};
  ReadingHistory history_{totals_.size()};
};

}  // namespace exporter
