#pragma once

#include "exporter/count/count_source.h"

namespace exporter {

// The tasks and interrupts that take a CPU from a thread, as a BPF program of its own times them.
inline constexpr const char* kInterruptedTime = "time-by-culprit";
inline constexpr const char* kGapLengths = "gaps";

SourceKind InterruptionEvents();

// From interruptions/, or from absent/.
std::unique_ptr<Meter> MakeInterruptionMeter(const Round& round, pmu::DescriptorBudget& kernel);

// One that gives neither event, for this reason.
std::unique_ptr<Meter> MakeRefusedInterruptionMeter(Reason refusal);

}  // namespace exporter
