#include "exporter/series/bundle_totals.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"

namespace exporter {
namespace {

// Each counter's place in a record, by what it counts.
std::map<std::string, std::size_t> Meanings(const BundlePlan& plan) {
  std::map<std::string, std::size_t> meanings;
  for (const PlannedCounter& counter : plan.counters) {
    meanings[absl::StrCat(plan.Definition(counter).name, " ", counter.event.Key(), " ",
                          counter.scale)] = counter.index;
  }
  return meanings;
}

}  // namespace

BundleTotals::BundleTotals(std::shared_ptr<const BundlePlan> plan)
    : plan_(std::move(plan)),
      raw_(plan_->bundle->counters.size()),
      records_((kHistory + 1) * width()) {}

void BundleTotals::Adopt(std::shared_ptr<const BundlePlan> plan) {
  if (plan == plan_) return;
  const std::map<std::string, std::size_t> before = Meanings(*plan_);
  const std::map<std::string, std::size_t> after = Meanings(*plan);
  if (before == after && plan->bundle->counters.size() == raw_.size() &&
      plan->metrics.empty() == plan_->metrics.empty()) {
    plan_ = std::move(plan);
    return;
  }
  BundleTotals next(std::move(plan));
  std::copy_n(records_.begin(), kCounts, next.records_.begin());
  for (const auto& [meaning, index] : after) {
    const auto old = before.find(meaning);
    if (old != before.end())
      next.AddCount(index, records_[kCounts + old->second], raw_[old->second]);
  }
  next.feeds_ = feeds_;
  *this = std::move(next);
}

void BundleTotals::AddTimes(std::uint64_t enabled, std::uint64_t running) {
  AddTo(records_[kEnabled], enabled);
  AddTo(records_[kRunning], running);
  has_news_ = true;
}

void BundleTotals::Interrupt(bool is_starved) {
  has_gap_ = true;
  starves_ |= is_starved;
}

void BundleTotals::TakeBaseline(pmu::Nanos now, const PacketCounts& traffic) {
  if (is_live_ == is_fed()) return;
  is_live_ = is_fed();
  was_read_ = has_news_ = has_gap_ = starves_ = is_starved_ = false;
  TakeLatest(now, traffic);
  if (is_live_) Restart();
}

void BundleTotals::EndReading(pmu::Nanos now, const PacketCounts& traffic, pmu::Nanos window) {
  was_read_ = std::exchange(has_news_, false);
  const std::uint64_t arrears = std::exchange(arrears_, 0);
  is_live_ = was_read_;
  if (!was_read_) return;
  TakeLatest(now, traffic);
  const bool never_ran = records_[kEnabled] > 0 && records_[kRunning] == 0;
  is_starved_ = std::exchange(starves_, false) || never_ran;
  if (std::exchange(has_gap_, false)) return Restart();
  // Otherwise a dataplane's restart would cost the table its per-packet figures until `reset`.
  if (traffic.epoch != 0 && traffic.epoch != At(kMark)[kEpoch]) Reset();
  if (plan_->metrics.empty()) return;
  SlideWindow(window);
  // Set against the packets or seconds of a window that lacks the wait, they would be too many.
  if (arrears > (records_[kEnabled] - At(kHistory)[kEnabled]) / 10) {
    records_.resize((kHistory + 1) * width());
    Copy(kLatest, kHistory);
  }
}

BundleTotals::Record BundleTotals::Base(TimeRange span) const {
  if (span == TimeRange::kWindow) return At(kHistory);
  return At(span == TimeRange::kLatest ? kPrevious : kMark);
}

void BundleTotals::Copy(std::size_t from, std::size_t to) {
  std::copy_n(At(from).begin(), width(), &records_[to * width()]);
}

void BundleTotals::TakeLatest(pmu::Nanos now, const PacketCounts& traffic) {
  records_[kTime] = now.count();
  records_[kEpoch] = traffic.epoch;
  records_[kPackets] = traffic.packets;
  records_[kCalls] = traffic.calls;
  Copy(kLatest, kPrevious);
  Copy(kTotals, kLatest);
}

void BundleTotals::Restart() {
  records_.resize((kHistory + 1) * width());
  for (const Slot slot : {kPrevious, kMark, kHistory}) Copy(kLatest, slot);
}

void BundleTotals::SlideWindow(pmu::Nanos window) {
  // Keeping only so many readings of a window bounds memory however often scrapes come.
  constexpr int kKeptPerWindow = 16;
  const auto age = [this](std::size_t slot) {
    return pmu::Nanos(records_[kTime] - At(slot)[kTime]);
  };
  std::size_t base = kHistory;
  while (base + 1 < size() && age(base + 1) >= window) ++base;
  const auto offset = [this](std::size_t slot) {
    return records_.begin() + static_cast<std::ptrdiff_t>(slot * width());
  };
  records_.erase(offset(kHistory), offset(base));
  if (age(size() - 1) < window / kKeptPerWindow) return;
  records_.reserve(records_.size() + width());
  records_.resize(records_.size() + width());
  Copy(kLatest, size() - 1);
}

}  // namespace exporter
