#include "pmu/perf/scaling.h"

#include <algorithm>
#include <limits>

namespace pmu {

std::uint64_t Scale::Apply(std::uint64_t count) const {
  if (running == 0 || running >= enabled) return count;
  const __uint128_t scaled = (static_cast<__uint128_t>(count) * enabled + running / 2) / running;
  return static_cast<std::uint64_t>(
      std::min<__uint128_t>(scaled, std::numeric_limits<std::uint64_t>::max()));
}

Scale MultiplexScaler::Advance(std::uint64_t enabled, std::uint64_t running) {
  if (running == 0) {
    waited_ += enabled;
    return {};
  }
  const Scale scale{.enabled = enabled + (has_gap() ? 0 : waited_), .running = running};
  waited_ = 0;
  return scale;
}

}  // namespace pmu
