#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "exporter/series/totals.h"

namespace exporter {

inline constexpr const char* kOtherCulprits = "other";

// The parts of one counter on one series: its culprits, or the buckets of its histogram.
//
// Only so many culprits are shown, and what the rest gain is added to `other`. One that becomes
// important takes the place of the least one. No total ever falls, so the one that goes keeps what
// it had, and the increases of the shown parts always add up to that of the counter.
class Breakdown {
 public:
  struct Part {
    bool is_fixed = false;  // It is always shown, and takes no culprit's place.
    bool is_shown = false;
    std::uint64_t total = 0;  // What it has gained while it was shown.
    std::uint64_t birth = 0;  // As Count::birth.
    std::uint64_t total_at_reset = 0;
    std::uint64_t unrecorded = 0;
    // What it has gained, shown or not, in the window that is under way and in the one before.
    std::uint64_t newer = 0;
    std::uint64_t older = 0;

    std::uint64_t recent() const { return newer + older; }
  };

  explicit Breakdown(std::size_t most_culprits) : most_culprits_(most_culprits) {}

  void Add(const std::string& name, std::uint64_t increase, bool is_fixed);
  void EndReading(pmu::Nanos now, pmu::Nanos window);
  void Reset();

  std::map<std::string, Part>& parts() { return parts_; }

 private:
  void ChooseShown(pmu::Nanos recent_time);
  void ForgetIdleParts();

  std::size_t most_culprits_;
  std::map<std::string, Part> parts_;
  std::optional<pmu::Nanos> newer_since_;
  pmu::Nanos read_at_{};
  pmu::Nanos older_lasted_{};
};

}  // namespace exporter
