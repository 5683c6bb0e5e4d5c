#pragma once

#include <sys/types.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "exporter/count/count_source.h"
#include "pmu/base/cpu_list.h"
#include "pmu/base/files.h"

namespace exporter {

// The source of the events that VPP, DPDK and Open vSwitch count of their own work.
inline constexpr const char* kDataplane = "dataplane";
inline constexpr const char* kWorkTicks = "work-ticks";
inline constexpr const char* kLoopTicks = "loop-ticks";
inline constexpr const char* kDrops = "drops";

SourceKind DataplaneEvents();

inline bool WantsDataplaneEvents(const Round& round) {
  return round.target.layout->reported.contains(kDataplane);
}

// Hands over a report of packets, with the dataplane's events if it has any. An error's message
// says what to do.
inline void AddPacketReport(const absl::StatusOr<Report>& report, Sink& sink) {
  sink.AddPackets(report);
  sink.AddEvents(kDataplane, report);
}

// Which of `names` the patterns select; all, if there are none. Fails for a pattern that selects
// nothing, since a total without it would be too small.
absl::StatusOr<std::vector<bool>> SelectInterfaces(const std::vector<pmu::Pattern>& patterns,
                                                   const std::vector<std::string>& names);

// A thread of a dataplane, as /proc shows it.
struct WorkerThread {
  std::string name;
  pmu::CpuList cpus;  // Where it may run.
  bool is_main = false;
};

// Empty if the process is hidden from us, as in another PID namespace.
std::vector<WorkerThread> ReadWorkerThreads(const pmu::Roots& roots, pid_t pid);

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
