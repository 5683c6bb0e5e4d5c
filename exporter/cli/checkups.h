#pragma once

#include <optional>
#include <string>

#include "exporter/count/count_source.h"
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

// For `doctor`: how the daemon would count a target of cgroups or processes.
struct MethodTrial {
  std::string description;  // The method, and why it is not BPF.
  bool is_bpf = false;
  Reason refusal;  // The Reason of a target that needs BPF and cannot have it.
};

// It loads the BPF program, and tells Round::shared which groups it wants, but opens none of them.
// None for a target of another scope.
std::optional<MethodTrial> TryMethod(Round round, pmu::DescriptorBudget& kernel);

}  // namespace exporter
