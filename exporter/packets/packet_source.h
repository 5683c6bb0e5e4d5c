#pragma once

#include <sys/types.h>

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

}  // namespace exporter
