#pragma once

#include "exporter/count/count_source.h"

namespace exporter {

// The times that the scheduler keeps, in nanoseconds. The BPF program counts them for its cgroups
// and processes. For any other instance they come from /proc and the cgroups' files.
inline constexpr const char* kScheduler = "scheduler";
inline constexpr const char* kUsedTime = "used-time";
inline constexpr const char* kWaitTime = "wait-time";
inline constexpr const char* kThrottledTime = "throttled-time";
inline constexpr const char* kWaitByCulprit = "wait-by-culprit";

SourceKind SchedulerEvents();

// Adds an increase of kUsedTime.
void AddUsedTime(std::uint64_t increase, DeltaAccumulator& counts);

}  // namespace exporter
