#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "exporter/plan/bundle_plan.h"
#include "exporter/series/packet_total.h"
#include "exporter/series/reading_history.h"

namespace exporter {

// The totals of one bundle on one series. During a reading, every group that feeds it adds its
// deltas. EndReading then records the totals in the history, from which ratios are made.
class BundleTotals {
 public:
  explicit BundleTotals(std::shared_ptr<const BundlePlan> plan);

  // Carries on under another plan. A counter keeps its total if it keeps its name, event and scale.
  void SwitchPlan(std::shared_ptr<const BundlePlan> plan);

  // Whether `other` has the same counters as the plan of these totals, in the same places.
  bool Fit(const BundlePlan& other) const;

  void AddFeed() { ++feeds_; }
  void RemoveFeed() { --feeds_; }

  // `carried_wait` is time that the group spent waiting for the PMU in earlier readings. The counts
  // of this reading are scaled up to cover it.
  void AddTimes(std::uint64_t enabled, std::uint64_t running, std::uint64_t carried_wait = 0);
  void AddCount(std::size_t slot, std::uint64_t scaled, std::uint64_t raw) {
    SaturatingAdd(totals_[kCounts + slot], scaled);
    SaturatingAdd(totals_[width() + slot], raw);
  }

  // For a region whose counts hold its probe's work: the time that was taken off for that, and the
  // time that was left.
  void AddOwnCost(std::uint64_t own_cost, std::uint64_t net) {
    SaturatingAdd(interval_.own_cost, own_cost);
    SaturatingAdd(interval_.net_time, net);
  }

  // Something went uncounted since the last reading, so no ratio may reach back over this one.
  void MarkGap() { interval_.has_gap = true; }
  // Says that the gap is due to a group that gets no counters.
  void MarkStarved() { interval_.is_starved = true; }

  // Leaves out of the ratios packets and calls that were handled while this bundle did not count.
  void Discount(std::uint64_t packets, std::uint64_t calls) { history_.Discount(packets, calls); }

  // The series has no instance. Readings go on recording the totals until it has one again.
  void Linger() { state_ = State::kLingering; }

  // Ends a change of feeds. If the bundle has begun to count, its ratios start from now.
  void EndChange(pmu::Nanos now, const PacketCounts& packets);
  void EndReading(pmu::Nanos now, const PacketCounts& packets, pmu::Nanos window);

  // Starts TimeRange::kSinceReset anew from the last reading.
  void Reset() { history_.Restart(TimeRange::kSinceReset); }

  const BundlePlan& plan() const { return *plan_; }
  const ReadingHistory& history() const { return history_; }
  std::uint64_t raw_count(std::size_t counter) const { return totals_[width() + counter]; }
  bool is_fed() const { return feeds_ > 0; }
  bool is_lingering() const { return state_ == State::kLingering; }
  // Whether one of the groups has ever waited for longer than rotation takes.
  bool has_waited_long() const { return has_waited_long_; }
  // These describe the last reading.
  bool was_read() const { return state_ == State::kRead; }
  bool had_gap() const { return had_gap_; }
  bool is_starved() const { return is_starved_; }
  bool is_too_short() const { return is_too_short_; }

 private:
  enum class State : std::uint8_t { kNotCounting, kHasBaseline, kRead, kLingering };

  // What the feeds have reported since the last reading.
  struct Interval {
    std::uint64_t carried_wait = 0;
    std::uint64_t own_cost = 0;
    std::uint64_t net_time = 0;
    bool has_deltas = false;
    bool has_gap = false;
    bool is_starved = false;
  };

  std::size_t width() const { return (totals_.size() + kCounts) / 2; }  // The length of a Record.
  void JudgeLength(const Interval& interval);
  void AddToHistory(pmu::Nanos now, const PacketCounts& packets);

  std::shared_ptr<const BundlePlan> plan_;
  std::vector<std::uint64_t> totals_;  // A Record, and then the unscaled count of each counter.
  ReadingHistory history_;
  Interval interval_;
  int feeds_ = 0;
  State state_ = State::kNotCounting;
  bool had_gap_ = false;
  bool is_starved_ = false;
  bool has_waited_long_ = false;
  bool is_too_short_ = false;  // As of the last reading in which the region had calls.
};

}  // namespace exporter
