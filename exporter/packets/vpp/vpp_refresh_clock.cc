#include "exporter/packets/vpp/vpp_refresh_clock.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace exporter {

double RefreshClock::Interval(const Refresh& now) const {
  const double refreshes = now.number - first_->number;
  const double span = now.second - stalled_ - first_->second;
  const double interval = span / refreshes;
  if (span >= 20 || (interval >= 2 && interval == std::floor(interval))) return interval;
  // Over few seconds, an interval that is no whole number is better told from VPP's whole life.
  // That includes its start, so it is held to what was seen.
  const double over_life = (now.second - stalled_ + 0.5) / std::max(now.number - 1, 1.0);
  return std::clamp(over_life, (span - 1) / refreshes, (span + 1) / refreshes);
}

double RefreshClock::period() const {
  if (first_ && last_.number >= first_->number + 20) return Interval(last_);
  // Whole seconds say little of a few short refreshes, and VPP takes a moment to start.
  return std::max(last_.second - stalled_ - 1, 0.0) / std::max(last_.number, 1.0);
}

double RefreshClock::Advance(std::uint64_t heartbeat, std::uint64_t refreshed_at) {
  const Refresh now{static_cast<double>(heartbeat), static_cast<double>(refreshed_at)};
  const Refresh last = std::exchange(last_, now);
  if (!first_ || now.number <= last.number) {
    first_ = now;
    stalled_ = 0;
    return 0;
  }
  const double refreshes = now.number - last.number;
  const double whole_seconds = now.second - last.second;
  const double late = last.number > first_->number ? whole_seconds - refreshes * Interval(last) : 0;
  const bool has_stalled = late > 1.5 * refreshes;
  if (has_stalled) stalled_ += late;
  const double seconds = has_stalled ? whole_seconds : refreshes * Interval(now);
  return std::clamp(std::clamp(seconds, whole_seconds - 1, whole_seconds + 1), 1e-3, 1e7);
}

}  // namespace exporter
