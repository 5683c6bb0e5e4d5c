#include "exporter/count/cpu_group.h"

#include <linux/perf_event.h>

#include <algorithm>

namespace exporter {
namespace {

void Raise(std::uint64_t& total, std::uint64_t value) { total = std::max(total, value); }

}  // namespace

pmu::Event ClockEvent() {
  pmu::Event event = pmu::DummyEvent(pmu::Modes::kBoth);
  event.name = "cpu-clock";
  event.code[0] = PERF_COUNT_SW_CPU_CLOCK;
  return event;
}

CpuGroup::CpuGroup(pmu::Group group, std::vector<pmu::Event> events, int cpu,
                   std::shared_ptr<const CpuReadings> readings)
    : group_(std::move(group)),
      events_(std::move(events)),
      cpu_(cpu),
      readings_(std::move(readings)) {
  totals_.counts.resize(events_.size());
  of_system_calls_ = totals_;
  const auto clock = std::ranges::find(events_, ClockEvent().Key(), &pmu::Event::Key);
  if (clock != events_.end()) clock_ = clock - events_.begin();
}

bool CpuGroup::AddUser() {
  absl::ReleasableMutexLock lock(&users_mutex_);
  const bool is_first = ++users_ == 1;
  if (is_first && !group_.Enable()) is_lost_ = true;
  lock.Release();
  if (!is_first) return Read();
  clock_offset_.reset();  // The time for which it was off is no wait.
  return !is_lost_;
}

void CpuGroup::RemoveUser() {
  const absl::MutexLock lock(&users_mutex_);
  if (--users_ == 0 && events_[0].NeedsPmuCounter()) group_.Disable();
}

bool CpuGroup::IsEnabled() {
  const absl::MutexLock lock(&users_mutex_);
  return users_ > 0;
}

bool CpuGroup::Read() {
  if (is_lost_ || read_in_ == readings_->number) return !is_lost_;
  stood_still_ = false;
  const std::shared_ptr<CpuReader> reader = readings_->reader.lock();
  // A coarse clock can make events look frozen, and only a system call tells for sure.
  if (reader == nullptr || !reader->Read(*this)) ReadBySystemCall();
  read_in_ = readings_->number;
  return !is_lost_;
}

void CpuGroup::ReadBySystemCall() {
  if (!group_.Read()) is_lost_ = true;
  if (is_lost_) return;
  const pmu::GroupDelta delta = group_.delta();
  stood_still_ = delta.enabled == 0 && IsEnabled();
  Raise(totals_.running, of_system_calls_.running += delta.running);
  Raise(totals_.waited,
        of_system_calls_.waited += std::max(delta.enabled, delta.running) - delta.running);
  for (std::size_t i = 0; i < events_.size(); ++i)
    Raise(totals_.counts[i], of_system_calls_.counts[i] += delta.counts[i]);
  clock_offset_.reset();
}

bool CpuGroup::Take(std::span<const std::uint64_t> counts, CpuClock cpu_clock) {
  const std::uint64_t running = counts[clock_.value()];
  const std::uint64_t enabled_before = totals_.running + totals_.waited;
  if (events_[0].NeedsPmuCounter()) {
    const auto not_running = static_cast<std::int64_t>(cpu_clock.time - running);
    if (!clock_offset_ || clock_origin_ != cpu_clock.origin) {
      // Only the kernel knows how long the group has waited until now. With the slack, the time
      // between the reads of the two clocks never looks like a wait.
      constexpr std::int64_t kSlack = 20'000;
      ReadBySystemCall();
      clock_offset_ = not_running - static_cast<std::int64_t>(totals_.waited) + kSlack;
      clock_origin_ = cpu_clock.origin;
      return true;
    }
    Raise(totals_.waited, std::max<std::int64_t>(not_running - *clock_offset_, 0));
  }
  Raise(totals_.running, running);
  for (std::size_t i = 0; i < events_.size(); ++i) Raise(totals_.counts[i], counts[i]);
  return totals_.running + totals_.waited > enabled_before;
}

}  // namespace exporter
