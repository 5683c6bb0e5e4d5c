#include "exporter/series/dataplane_totals.h"

namespace exporter {

void DataplaneTotals::Update(Sample sample) {
  const bool follows_on =
      last_ && sample.generation == last_->generation && sample.time >= last_->time;
  bool is_unbroken = follows_on;
  for (std::size_t event = 0; follows_on && event < pmu::kDataplaneEvents; ++event) {
    const std::optional<std::uint64_t>& before = last_->counts[event];
    const std::optional<std::uint64_t>& now = sample.counts[event];
    if (before && now && *now >= *before) {
      SaturatingAdd(totals_[kCounts + event], *now - *before);
    } else if (now) {
      is_unbroken = false;  // It was cleared, or has only now appeared.
    }
  }
  if (follows_on) {
    for (const RecordField field : {kTime, kEnabled, kRunning})
      SaturatingAdd(totals_[field], (sample.time - last_->time).count());
  }
  totals_[kEpoch] = sample.packets.epoch;
  totals_[kPackets] = sample.packets.packets;
  totals_[kCalls] = sample.packets.calls;
  for (std::size_t event = 0; event < pmu::kDataplaneEvents; ++event)
    has_had_[event] |= sample.counts[event].has_value();
  last_ = std::move(sample);
  problem_ = {};
  is_lingering_ = false;
  if (is_unbroken) return;
  history_.Add(totals_);
  history_.RestartAll();
}

void DataplaneTotals::MarkUnknown(const absl::Status& problem) {
  problem_ = problem;
  is_lingering_ = false;
}

void DataplaneTotals::EndReading(pmu::Nanos window) {
  if (totals_[kTime] == history_.latest()[kTime]) return;
  history_.Add(totals_);
  // As for a bundle's totals, or `show statistics` would lack per-packet figures.
  if (totals_[kEpoch] != 0 && totals_[kEpoch] != history_.Baseline(TimeRange::kSinceReset)[kEpoch])
    Reset();
  history_.SlideWindow(window);
}

bool DataplaneTotals::HasAnyOf(const BundlePlan& plan) const {
  return std::ranges::any_of(plan.counters, [&](const PlannedCounter& counter) {
    return counter.event.IsOfDataplane() && Has(counter.event.code[0]);
  });
}

absl::Status DataplaneTotals::ProblemFor(const BundlePlan& plan) const {
  if (is_lingering_) return absl::OkStatus();
  const bool has_none = !plan.has_kernel_events && !HasAnyOf(plan);
  absl::Status problem;
  for (const PlannedCounter& counter : plan.counters) {
    if (!counter.event.IsOfDataplane() || (plan.Definition(counter).optional && !has_none))
      continue;
    problem.Update(problem_);
    if (last_) problem.Update(last_->lacks[counter.event.code[0]]);
  }
  return problem;
}

}  // namespace exporter
