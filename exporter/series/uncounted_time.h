#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "exporter/base/reasons.h"
#include "pmu/perf/kernel.h"

namespace exporter {

// CPU time that a target's instances have used, and whose work is in no count. A little of it is
// unavoidable, so it shows in the status only while it is a large part of the recent time.
class UncountedTime {
 public:
  void AddCounted(std::uint64_t time) { recent_[0].counted += time; }
  void Add(std::uint64_t time, const Reason& why) {
    if (time == 0) return;
    total_ += time;
    recent_[0].uncounted += time;
    recent_[0].reasons.Add(why);
  }

  // Time stays recent for at least `span`.
  void EndReading(pmu::Nanos now, pmu::Nanos span) {
    if (!since_) since_ = now;
    if (now - *since_ < span) return;
    recent_ = {Stretch(), std::move(recent_[0])};
    since_ = now;
  }

  Reasons Flaws() const {
    constexpr std::uint64_t kLeast = 100'000'000;
    const std::uint64_t uncounted = recent_[0].uncounted + recent_[1].uncounted;
    if (uncounted < kLeast ||
        uncounted < (uncounted + recent_[0].counted + recent_[1].counted) / 20)
      return {};
    Reasons flaws = recent_[0].reasons;
    flaws.Add(recent_[1].reasons);
    return flaws;
  }

  std::uint64_t total() const { return total_; }

 private:
  struct Stretch {
    std::uint64_t counted = 0;
    std::uint64_t uncounted = 0;
    Reasons reasons;
  };

  std::array<Stretch, 2> recent_;  // The newer one first.
  std::optional<pmu::Nanos> since_;
  std::uint64_t total_ = 0;
};

}  // namespace exporter
