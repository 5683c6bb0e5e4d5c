#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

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

  // Takes one interval's times. The group should get at least one in `turns` of the time.
  //
  // A short wait for the counters is made up for by the next interval that has them. A wait that
  // the turns do not explain is a gap: the counts are from one stretch of the time, and say nothing
  // of the rest.
  Scale Advance(std::uint64_t enabled, std::uint64_t running, std::size_t turns) {
    if (enabled == 0 && running == 0) return {};  // The group is idle, and not waiting.
    const std::uint64_t carried = has_gap() ? 0 : waited_;
    const __uint128_t explained = (static_cast<__uint128_t>(running) + running / 4) * turns;
    unexplained_ = enabled > explained ? unexplained_ + (enabled - explained) : 0;
    waited_ = running == 0 ? waited_ + enabled : 0;
    if (running == 0 || has_gap()) return {};
    return {.enabled = enabled + carried, .running = running};
  }

  // The short wait that no interval has made up for yet. The next one then leaves it out.
  std::uint64_t TakeWait() { return has_gap() ? 0 : std::exchange(waited_, 0); }

  // Whether the last interval with enabled time was such a gap.
  bool has_gap() const { return unexplained_ >= kLongestWait; }
  // Whether the group has not run at all for that long.
  bool is_starved() const { return waited_ >= kLongestWait; }

 private:
  std::uint64_t waited_ = 0;  // Since the group last ran.
  // It adds up over intervals, so that frequent scrapes find the same gaps as rare ones.
  std::uint64_t unexplained_ = 0;
};

}  // namespace pmu
