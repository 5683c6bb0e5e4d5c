#include "exporter/series/bundle_totals.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"

namespace exporter {
namespace {

// The slot of each count, by its counter's name, event and scale.
std::map<std::string, std::size_t> CountersByMeaning(const BundlePlan& plan) {
  std::map<std::string, std::size_t> slots;
  for (std::size_t part = 0; part < plan.parts.size(); ++part) {
    for (const PlannedCount& count : plan.parts[part]) {
      const PlannedCounter& counter = plan.counters[count.counter];
      slots[absl::StrCat(plan.Definition(counter).name, " ", counter.event.Key(), " ",
                         counter.scale, " ", plan.IsCopy(count) ? part : 0)] = count.slot;
    }
  }
  return slots;
}

}  // namespace

BundleTotals::BundleTotals(std::shared_ptr<const BundlePlan> plan)
    : plan_(std::move(plan)), totals_(kCounts + 2 * plan_->slots), history_(width()) {}

bool BundleTotals::Fit(const BundlePlan& other) const {
  return other.slots == plan_->slots && CountersByMeaning(other) == CountersByMeaning(*plan_);
}

void BundleTotals::SwitchPlan(std::shared_ptr<const BundlePlan> plan) {
  if (plan == plan_) return;
  if (Fit(*plan) && plan->metrics.empty() == plan_->metrics.empty()) {
    plan_ = std::move(plan);
    return;
  }
  const std::map<std::string, std::size_t> before = CountersByMeaning(*plan_);
  const std::map<std::string, std::size_t> after = CountersByMeaning(*plan);
  BundleTotals next(std::move(plan));
  std::copy_n(totals_.begin(), kCounts, next.totals_.begin());
  for (const auto& [meaning, index] : after) {
    if (const auto old = before.find(meaning); old != before.end())
      next.AddCount(index, totals_[kCounts + old->second], raw_count(old->second));
  }
  next.feeds_ = feeds_;
  *this = std::move(next);
}

void BundleTotals::AddTimes(std::uint64_t enabled, std::uint64_t running,
                            std::uint64_t carried_wait) {
  SaturatingAdd(totals_[kEnabled], enabled);
  SaturatingAdd(totals_[kRunning], running);
  SaturatingAdd(interval_.carried_wait, carried_wait);
  interval_.has_deltas = true;
}

void BundleTotals::EndChange(pmu::Nanos now, const PacketCounts& packets) {
  const bool has_lingered = is_lingering();
  if (!has_lingered && (state_ != State::kNotCounting) == is_fed()) return;
  state_ = is_fed() ? State::kHasBaseline : State::kNotCounting;
  interval_ = {.carried_wait = interval_.carried_wait};
  had_gap_ = is_starved_ = false;
  AddToHistory(now, packets);
  if (!is_fed()) return;
  history_.Restart(TimeRange::kWindow);
  // The table of `show statistics` and `stat` keeps the work of the instances that have ended.
  if (!has_lingered) history_.RestartAll();
}

void BundleTotals::EndReading(pmu::Nanos now, const PacketCounts& packets, pmu::Nanos window) {
  const bool never_ran = totals_[kEnabled] > 0 && totals_[kRunning] == 0;
  if (is_lingering()) {
    had_gap_ = false;
    is_starved_ = never_ran;
    JudgeLength(interval_);
    return AddToHistory(now, packets);
  }
  if (!interval_.has_deltas) {
    state_ = State::kNotCounting;
    interval_.carried_wait = 0;  // A gap stays marked until a reading has deltas again.
    return;
  }
  const Interval interval = std::exchange(interval_, {});
  state_ = State::kRead;
  AddToHistory(now, packets);
  is_starved_ = interval.is_starved || never_ran;
  had_gap_ = interval.has_gap;
  has_waited_long_ |= interval.is_starved;
  JudgeLength(interval);
  if (interval.has_gap) return history_.RestartAll();
  // A new epoch resets, or `show statistics` would lack per-packet figures until the user does.
  const std::uint64_t epoch_at_reset = history_.Baseline(TimeRange::kSinceReset)[kEpoch];
  if (packets.epoch != 0 && packets.epoch != epoch_at_reset) Reset();
  if (plan_->metrics.empty()) return;
  history_.SlideWindow(window);
  // These counts were scaled up to cover a wait that may lie before the window. That would inflate
  // the window's ratios, so it restarts if the wait exceeds a tenth of its enabled time.
  const std::uint64_t enabled = totals_[kEnabled] - history_.Baseline(TimeRange::kWindow)[kEnabled];
  if (interval.carried_wait > enabled / 10) history_.Restart(TimeRange::kWindow);
}

// The probe's cost is known to about 3%. For a region that takes an eighth of that cost, the error
// is a quarter of the region's time. A region that was too short must pass a seventh to get its
// figure back, so that the figure does not come and go.
void BundleTotals::JudgeLength(const Interval& interval) {
  if (interval.own_cost > 0)
    is_too_short_ = interval.net_time < interval.own_cost / (is_too_short_ ? 7 : 8);
}

void BundleTotals::AddToHistory(pmu::Nanos now, const PacketCounts& packets) {
  totals_[kTime] = now.count();
  totals_[kEpoch] = packets.epoch;
  totals_[kPackets] = packets.packets;
  totals_[kCalls] = packets.calls;
  history_.Add(Record(totals_).first(width()));
}

}  // namespace exporter
