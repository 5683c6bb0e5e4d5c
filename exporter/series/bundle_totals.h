#pragma once

#include <memory>

#include "absl/container/inlined_vector.h"
#include "exporter/plan/bundle_plan.h"
#include "exporter/series/breakdown.h"
#include "exporter/series/totals.h"

namespace exporter {

// One bundle on one series: its Totals for each clock of its plan, and whether it is counting.
class BundleTotals {
 public:
  explicit BundleTotals(std::shared_ptr<const BundlePlan> plan);

  // Carries on under another plan. A counter keeps its total if it keeps its name, event and scale.
  void SwitchPlan(std::shared_ptr<const BundlePlan> plan);
  // Whether `other` has the same counters as the plan of these totals, in the same places.
  bool Fit(const BundlePlan& other) const;

  void AddFeed() { ++feeds_; }
  void RemoveFeed() { --feeds_; }

  // Clock 0 is the exporter's own, by which groups are read.
  Totals& on(std::size_t clock) { return by_clock_[clock]; }
  const Totals& on(std::size_t clock) const { return by_clock_[clock]; }

  // `carried_wait` is time that the group spent waiting for the PMU in earlier readings. The counts
  // of this reading are scaled up to cover it.
  void AddTimes(std::uint64_t enabled, std::uint64_t running, std::uint64_t carried_wait = 0);
  // For a region whose counts hold its probe's work: its time, and how far that may be off.
  void AddDoubt(std::uint64_t doubt, std::uint64_t net) {
    SaturatingAdd(interval_.doubt, doubt);
    SaturatingAdd(interval_.net_time, net);
  }
  // Says that a gap is due to a group that gets no counters.
  void MarkStarved() { interval_.is_starved = true; }

  // For a counter that is reported by instance: this reading lacks its increase on some instance.
  void MarkLack(std::size_t slot, Cause cause);
  Cause LackOf(std::size_t slot) const;
  // For a counter whose event has parts.
  Breakdown& BreakdownOf(const PlannedCounter& counter);

  // The series has no instance. Readings go on recording the totals until it has one again.
  void Linger() {
    state_ = State::kLingering;
    has_begun_ = false;
  }
  // Ends a change of feeds. If the bundle has begun to count, its ratios start from now.
  void EndChange(pmu::Nanos now, std::uint64_t packet_epoch);
  // Withholds each increase that breaks one of the plan's bounds, and says why.
  Reason CheckBounds(pmu::Nanos now, int instances);
  void EndReading(pmu::Nanos now, std::uint64_t packet_epoch, pmu::Nanos window);
  // Starts TimeRange::kSinceReset anew from the last reading.
  void Reset();

  std::uint64_t& birth() { return birth_; }  // That of the times, as in Totals::births.

  const BundlePlan& plan() const { return *plan_; }
  bool is_fed() const { return feeds_ > 0; }
  bool has_begun() const { return has_begun_; }  // What a source reports from now on is its own.
  bool is_lingering() const { return state_ == State::kLingering; }
  // Whether one of the groups has ever waited for longer than rotation takes.
  bool has_waited_long() const { return has_waited_long_; }

  // These describe the last reading.
  bool was_read() const { return state_ == State::kRead; }
  bool is_starved() const { return is_starved_; }
  bool is_too_short() const { return is_too_short_; }

 private:
  enum class State : std::uint8_t { kNotCounting, kHasBaseline, kRead, kLingering };

  // What the feeds have reported since the last reading.
  struct Interval {
    std::uint64_t carried_wait = 0;
    std::uint64_t doubt = 0;
    std::uint64_t net_time = 0;
    bool has_deltas = false;
    bool is_starved = false;
  };

  struct Lack {
    std::size_t slot = 0;
    Cause cause = Cause::kNone;
    bool is_renewed = true;  // Since the last reading.
  };

  // Few bundles have any of this, and a host can have a hundred thousand totals.
  struct Rare {
    std::vector<Lack> lacks;
    std::map<std::string, Breakdown> breakdowns;  // By the counter's name and event.
  };

  void JudgeLength(const Interval& interval);
  void EndLacks();
  Rare& rare() { return *(rare_ != nullptr ? rare_ : rare_ = std::make_unique<Rare>()); }

  std::shared_ptr<const BundlePlan> plan_;
  absl::InlinedVector<Totals, 1> by_clock_;
  Interval interval_;
  std::unique_ptr<Rare> rare_;
  std::uint64_t birth_ = 0;
  int feeds_ = 0;
  State state_ = State::kNotCounting;
  bool has_begun_ = false;
  bool is_starved_ = false;
  bool has_waited_long_ = false;
  bool is_too_short_ = false;  // As of the last reading in which the region had calls.
};

}  // namespace exporter
