#pragma once

#include <cstdint>
#include <optional>

namespace exporter {

// Tells the time between VPP's refreshes. The segment does not hold their interval, and gives their
// times in whole seconds. So the interval is averaged over all the refreshes that have been seen.
class RefreshClock {
 public:
  // Returns the seconds since the last call, or zero at the first. `heartbeat` numbers the
  // refresh, and `refreshed_at` is its time since VPP started.
  double Advance(std::uint64_t heartbeat, std::uint64_t refreshed_at);

  // The usual seconds between two refreshes. Zero if VPP has had too few to tell.
  double period() const;

 private:
  struct Refresh {
    double number = 0;
    double second = 0;
  };

  double Interval(const Refresh& now) const;

  std::optional<Refresh> first_;
  Refresh last_;
  double stalled_ = 0;  // Seconds by which refreshes were late, as the main thread was held up.
};

}  // namespace exporter
