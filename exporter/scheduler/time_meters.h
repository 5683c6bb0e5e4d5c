#pragma once

#include "exporter/count/meter.h"
#include "pmu/base/files.h"

namespace exporter {

// Each gives the scheduler's events from files, for one kind of instance.
std::unique_ptr<Meter> MakeCpuTimeMeter(const pmu::Roots& roots);
std::unique_ptr<Meter> MakeThreadTimeMeter(const pmu::Roots& roots);
std::unique_ptr<Meter> MakeCgroupTimeMeter(const pmu::Roots& roots);
std::unique_ptr<Meter> MakeCommandTimeMeter(const pmu::Roots& roots);

Reason NoSchedstat();

// Moves `last` up to `value`, and returns by how much.
inline std::uint64_t RiseTo(std::uint64_t value, std::uint64_t& last) {
  return value > last ? value - std::exchange(last, value) : 0;
}

}  // namespace exporter
