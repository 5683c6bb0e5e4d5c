#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "exporter/count/count_source.h"

namespace exporter {

// The source of the events that VPP, DPDK and Open vSwitch count of their own work.
inline constexpr const char* kDataplane = "dataplane";
inline constexpr const char* kWorkTicks = "work-ticks";
inline constexpr const char* kLoopTicks = "loop-ticks";
inline constexpr const char* kWaitTicks = "wait-ticks";
inline constexpr const char* kPolls = "polls";
inline constexpr const char* kSaturatedTime = "saturated-time";
inline constexpr const char* kDrops = "drops";

SourceKind DataplaneEvents();

// VPP books a call's ticks when it ends, and its clock is known only from its refreshes.
inline double MostWorkIn(double loop_ticks) { return 1.25 * loop_ticks + 1e6; }

inline bool WantsDataplaneEvents(const Round& round) {
  return round.target.layout->reported.contains(kDataplane);
}

// A source of packets, and of the dataplane's events if it has any.
class PacketSource : public CountSource {
 public:
  // A source that only takes samples of the load asks for less.
  enum class Use { kReadings, kSamples };

  void Read(Sink& sink) final { Hand(Fetch(sink.at.deadline), sink); }
  // The answer to the last Request. An error's message says what to do.
  virtual absl::StatusOr<Report> Fetch(Deadline deadline) = 0;
  // A report that needs only the events of the load.
  virtual absl::StatusOr<Report> Sample(Deadline deadline) {
    Request();
    return Fetch(deadline);
  }

  static void Hand(const absl::StatusOr<Report>& report, Sink& sink) {
    sink.AddPackets(report);
    sink.AddEvents(kDataplane, report);
  }
};

// Which of `names` the patterns select; all, if there are none. Fails for a pattern that selects
// nothing, since a total without it would be too small.
absl::StatusOr<std::vector<bool>> SelectInterfaces(const std::vector<pmu::Pattern>& patterns,
                                                   const std::vector<std::string>& names);

// Detects a restart among the counts that a packet source adds up. Their sum can rise although one
// count was cleared, added or removed, and must then not be compared with the last sum.
class RestartDetector {
 public:
  using Parts = std::map<std::string, std::uint64_t>;

  // Returns the report's generation. With `start_at_zero`, a new count is not a restart.
  std::uint64_t Update(Parts parts, bool start_at_zero = false) {
    const bool follows = (start_at_zero || parts.size() == last_.size()) &&
                         std::ranges::all_of(last_, [&](const auto& old) {
                           const auto now = parts.find(old.first);
                           return now != parts.end() && now->second >= old.second;
                         });
    last_ = std::move(parts);
    return follows ? generation_ : ++generation_;
  }

  // Marks a restart that the counts would not show, as they may already have passed the old ones.
  void Break() { ++generation_; }

 private:
  Parts last_;
  std::uint64_t generation_ = 0;
};

}  // namespace exporter
