#include "exporter/series/bundle_totals.h"

#include <cmath>
#include <map>

#include "absl/strings/str_cat.h"

namespace exporter {
namespace {

// The clock and slot of each count, by its counter's name, event and scale.
std::map<std::string, std::pair<std::size_t, std::size_t>> CountersByMeaning(
    const BundlePlan& plan) {
  std::map<std::string, std::pair<std::size_t, std::size_t>> places;
  const auto add = [&](const PlannedCounter& counter, std::size_t slot, std::size_t copy) {
    places[absl::StrCat(plan.Definition(counter).name, " ", counter.event.source,
                        counter.event.Key(), " ", counter.scale, " ", copy)] = {counter.clock,
                                                                                slot};
  };
  for (const PlannedCounter& counter : plan.counters) add(counter, counter.index, 0);
  for (std::size_t part = 0; part < plan.parts.size(); ++part) {
    for (const PlannedCount& count : plan.parts[part]) {
      if (plan.IsCopy(count)) add(plan.counters[count.counter], count.slot, part);
    }
  }
  return places;
}

}  // namespace

BundleTotals::BundleTotals(std::shared_ptr<const BundlePlan> plan)
    : plan_(std::move(plan)), by_clock_(1 + plan_->reporters.size(), Totals(plan_->slots)) {}

bool BundleTotals::Fit(const BundlePlan& other) const {
  return other.slots == plan_->slots && CountersByMeaning(other) == CountersByMeaning(*plan_);
}

void BundleTotals::SwitchPlan(std::shared_ptr<const BundlePlan> plan) {
  if (plan == plan_) return;
  if (Fit(*plan) && plan->metrics.empty() == plan_->metrics.empty()) {
    plan_ = std::move(plan);
    return;
  }
  const auto before = CountersByMeaning(*plan_);
  BundleTotals next(std::move(plan));
  for (std::size_t clock = 0; clock < std::min(by_clock_.size(), next.by_clock_.size()); ++clock)
    next.on(clock).CopyTimes(on(clock));
  for (const auto& [meaning, place] : CountersByMeaning(*next.plan_)) {
    if (const auto old = before.find(meaning); old != before.end())
      next.on(place.first).CopyCount(place.second, on(old->second.first), old->second.second);
  }
  next.feeds_ = feeds_;
  next.rare_ = std::move(rare_);
  if (next.rare_ != nullptr) next.rare_->lacks.clear();
  next.birth_ = birth_;
  next.has_begun_ = has_begun_;
  *this = std::move(next);
}

void BundleTotals::AddTimes(std::uint64_t enabled, std::uint64_t running,
                            std::uint64_t carried_wait) {
  on(0).Add(kEnabled, enabled);
  on(0).Add(kRunning, running);
  SaturatingAdd(interval_.carried_wait, carried_wait);
  interval_.has_deltas = true;
}

void BundleTotals::MarkLack(std::size_t slot, Cause cause) {
  std::erase_if(rare().lacks, [&](const Lack& lack) { return lack.slot == slot; });
  rare_->lacks.push_back({slot, cause});
}

Cause BundleTotals::LackOf(std::size_t slot) const {
  if (rare_ == nullptr) return Cause::kNone;
  const auto lack = std::ranges::find(rare_->lacks, slot, &Lack::slot);
  return lack != rare_->lacks.end() ? lack->cause : Cause::kNone;
}

// No ratio may reach back to a time in which one of its counters stood still.
void BundleTotals::EndLacks() {
  if (rare_ == nullptr) return;
  if (std::erase_if(rare_->lacks, [](const Lack& lack) { return !lack.is_renewed; }) > 0)
    on(0).history().RestartAll();
  for (Lack& lack : rare_->lacks) lack.is_renewed = false;
}

Breakdown& BundleTotals::BreakdownOf(const PlannedCounter& counter) {
  return rare()
      .breakdowns
      .try_emplace(plan_->Definition(counter).name + counter.event.name,
                   counter.reported->most_culprits)
      .first->second;
}

void BundleTotals::EndChange(pmu::Nanos now, std::uint64_t packet_epoch) {
  const bool has_lingered = is_lingering();
  has_begun_ = is_fed();
  if (!has_lingered && (state_ != State::kNotCounting) == is_fed()) return;
  state_ = is_fed() ? State::kHasBaseline : State::kNotCounting;
  interval_ = {.carried_wait = interval_.carried_wait};
  is_starved_ = false;
  on(0).Set(kTime, now.count());
  on(0).Set(kEpoch, packet_epoch);
  for (Totals& totals : by_clock_) {
    totals.Record();
    if (!is_fed()) continue;
    totals.history().Restart(TimeRange::kWindow);
    // The table of `show statistics` and `stat` keeps the work of the instances that have ended.
    if (!has_lingered) totals.history().RestartAll();
  }
}

Reason BundleTotals::CheckBounds(pmu::Nanos now, int instances) {
  on(0).Set(kTime, now.count());
  const auto seconds_of = [&](const PlannedCounter& counter) {
    return static_cast<double>(on(counter.clock).unrecorded(kTime)) / 1e9;
  };
  Reason breach;
  for (const auto& [index, bound] : plan_->bounds) {
    const PlannedCounter& bounded = plan_->counters[index];
    const auto increase_of = [&](absl::string_view event) -> double {
      for (const PlannedCounter& counter : plan_->counters) {
        if (counter.event.name != event) continue;
        const auto increase =
            static_cast<double>(on(counter.clock).unrecorded(kCounts + counter.index));
        if (counter.clock == bounded.clock) return increase;
        return increase * seconds_of(bounded) / seconds_of(counter);
      }
      return NAN;
    };
    if (increase_of(bound->event) > bound->most({increase_of, seconds_of(bounded), instances})) {
      on(bounded.clock).Withhold(bounded.index);
      breach = {Cause::kImpossible, "an increase of ", bound->event, " was withheld, because ",
                bound->breach};
    }
  }
  return breach;
}

void BundleTotals::EndReading(pmu::Nanos now, std::uint64_t packet_epoch, pmu::Nanos window) {
  const std::optional<pmu::Nanos> kept =
      plan_->metrics.empty() ? std::nullopt : std::optional(window);
  // While a source shows the same counts as before, its ratios keep their values.
  for (std::size_t clock = 1; clock < by_clock_.size(); ++clock) {
    if (on(clock).unrecorded(kTime) > 0) on(clock).EndReading(kept);
  }
  if (rare_ != nullptr) {
    for (auto& [counter, breakdown] : rare_->breakdowns) breakdown.EndReading(now, window);
  }
  Totals& own = on(0);
  own.Set(kTime, now.count());
  own.Set(kEpoch, packet_epoch);
  const bool never_ran = own.total(kEnabled) > 0 && own.total(kRunning) == 0;
  if (is_lingering()) {
    is_starved_ = never_ran;
    JudgeLength(interval_);
    return own.Record();
  }
  if (plan_->parts.empty() ? !is_fed() : !interval_.has_deltas) {
    state_ = State::kNotCounting;
    interval_.carried_wait = 0;  // A gap stays marked until a reading has deltas again.
    return;
  }
  const Interval interval = std::exchange(interval_, {});
  state_ = State::kRead;
  EndLacks();
  own.EndReading(kept);
  is_starved_ = interval.is_starved || never_ran;
  has_waited_long_ |= interval.is_starved;
  JudgeLength(interval);
  // These counts were scaled up to cover a wait that may lie before the window. That would inflate
  // the window's ratios, so it restarts if the wait exceeds a tenth of its enabled time.
  if (interval.carried_wait > 0 &&
      interval.carried_wait >
          (own.total(kEnabled) - own.history().Baseline(TimeRange::kWindow)[kEnabled]) / 10)
    own.history().Restart(TimeRange::kWindow);
}

void BundleTotals::Reset() {
  for (Totals& totals : by_clock_) totals.history().Restart(TimeRange::kSinceReset);
  if (rare_ == nullptr) return;
  for (auto& [counter, breakdown] : rare_->breakdowns) breakdown.Reset();
}

// A region has a figure if that is off by no more than a quarter. One that was too short must do a
// little better to get its figure back, so that the figure does not come and go.
void BundleTotals::JudgeLength(const Interval& interval) {
  if (interval.doubt > 0)
    is_too_short_ = static_cast<double>(interval.net_time) <
                    (is_too_short_ ? 4.6 : 4) * static_cast<double>(interval.doubt);
}

}  // namespace exporter
