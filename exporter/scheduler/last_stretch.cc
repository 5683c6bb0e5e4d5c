#include "exporter/scheduler/last_stretch.h"

#include <utility>

#include "exporter/scheduler/time_meters.h"

namespace exporter {

void LastStretch::NoteRunTime(std::uint64_t time) {
  by_groups_ += time;
  has_just_read_groups_ = true;
}

void LastStretch::AddUsed(std::uint64_t increase, pmu::Nanos now) {
  accounted_ += increase;
  read_at_ = now;
  // The two clocks differ, as by stolen time, and must not drift apart.
  if (std::exchange(has_just_read_groups_, false)) by_groups_ = accounted_;
  // The files move at the scheduler's ticks, so two readings in quick succession give no pace.
  if (now - pace_since_ < std::chrono::milliseconds(100)) return;
  pace_ = static_cast<double>(RiseTo(accounted_, accounted_before_pace_)) /
          static_cast<double>((now - pace_since_).count());
  pace_since_ = now;
}

void LastStretch::End(pmu::Nanos now, DeltaAccumulator& counts) {
  static const Reason kWhy(
      Cause::kEndedUnread,
      "some recent CPU time is not counted, because threads or cgroups ended before their last "
      "CPU time was read. Count their process or cgroup with BPF, or shorten discovery_interval");
  const auto at_pace = static_cast<std::uint64_t>(
      std::exchange(pace_, 0) * static_cast<double>((now - read_at_).count()) / 2);
  const std::uint64_t all = counts.has_groups() ? by_groups_ : accounted_ + at_pace;
  counts.uncounted().Add(RiseTo(all, accounted_), kWhy);
}

}  // namespace exporter
