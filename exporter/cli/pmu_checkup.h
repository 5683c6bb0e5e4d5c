#pragma once

#include <optional>

#include "exporter/plan/group_tester.h"
#include "exporter/plan/host.h"

// What `doctor` and `selftest` find out about a core PMU.
namespace exporter {

struct CounterCapacity {
  int total = 0;  // The largest group that opens.
  int free = 0;   // The largest group that runs beside the NMI watchdog and other pinned users.
};

// Measures the general counters of one kind of core. None if this process lacks the privilege.
std::optional<CounterCapacity> MeasureCounters(const Host& host, std::size_t kind,
                                               GroupTester& tester);

std::string DescribeHypervisor(const Host& host);

}  // namespace exporter
