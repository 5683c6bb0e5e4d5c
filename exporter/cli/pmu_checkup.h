#pragma once

#include <optional>

#include "exporter/plan/group_tester.h"
#include "exporter/plan/host.h"

// Measurements of a core PMU, for `doctor`.
namespace exporter {

struct CounterCapacity {
  int total = 0;  // The largest group that opens.
  int free = 0;   // The largest group that runs beside the NMI watchdog and other pinned users.
};

// Measures the general counters of one kind of core. None if this process lacks the privilege.
std::optional<CounterCapacity> MeasureCounters(const Host& host, std::size_t kind,
                                               GroupTester& tester);

struct BusyCount {
  pmu::Nanos running{};  // How long the thread spun with its group on the PMU.
  std::uint64_t instructions = 0;

  // Some hypervisors show a PMU that counts next to nothing. No real CPU is as slow as one
  // instruction in a microsecond, but a short or idle stretch proves nothing.
  bool IsSuspect() const {
    return running >= std::chrono::milliseconds(10) &&
           instructions < static_cast<std::uint64_t>(running.count() / 1000);
  }
};

// Spins on the calling thread for a moment. None if its instructions cannot be counted.
std::optional<BusyCount> CountWhileBusy(const Host& host, pmu::Kernel& kernel);

}  // namespace exporter
