#pragma once

#include <algorithm>
#include <cstdint>

namespace pmu {

// By how much the counts of one interval fall short because the group was multiplexed.
struct Scale {
  std::uint64_t enabled = 0;
  std::uint64_t running = 0;

  // The result is exact if the group was never multiplexed.
  std::uint64_t Apply(std::uint64_t count) const {
    if (running == 0 || running >= enabled) return count;
    const __uint128_t scaled = (static_cast<__uint128_t>(count) * enabled + running / 2) / running;
    return static_cast<std::uint64_t>(std::min<__uint128_t>(scaled, UINT64_MAX));
  }
};

// Follows how much of its time a group gets on the PMU. Each interval is scaled by itself:
// scaling lifetime totals would revise the past at every read, and Prometheus takes a total that
// falls for a restart.
class MultiplexScaler {
 public:
  // Rotation gives a group its turn well within this time, if it is ever going to.
  static constexpr std::uint64_t kLongestWait = 250'000'000;

  // Takes one interval's times. A short wait for the counters is made up for by the next interval
  // that has them. A long wait is a gap, over which nothing can be extrapolated.
  Scale Advance(std::uint64_t enabled, std::uint64_t running) {
    if (running == 0) {
      waited_ += enabled;
      return {};
    }
    const Scale scale{.enabled = enabled + (has_gap() ? 0 : waited_), .running = running};
    waited_ = 0;
    return scale;
  }

  // Whether the group is in such a long wait now. A group without enabled time is idle, not
  // waiting.
  bool has_gap() const { return waited_ >= kLongestWait; }

 private:
  std::uint64_t waited_ = 0;
};

}  // namespace pmu
