#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "pmu/perf/group.h"

namespace exporter {

struct GroupTestResult {
  pmu::OpenFailure failure;  // No error if the group opened.
  bool runs = false;         // It also got the counters.
};

// Asks the kernel whether events count together. No table can tell: the answer depends on SMT, the
// NMI watchdog, the hypervisor, other users, and which counters each event may use. A trial
// interrupts its CPU, so answers are remembered.
class GroupTester {
 public:
  explicit GroupTester(pmu::Kernel& kernel) : kernel_(kernel) {}

  GroupTestResult Test(std::span<const pmu::Event> events, const pmu::Site& site);

  // For when the PMU's other users may have changed.
  void ClearCache() { results_.clear(); }

  // To be called once the real groups are open. Closing a tracepoint's last descriptor is slow.
  void CloseTestGroups() { held_.clear(); }

 private:
  bool Runs(pmu::Group& group, const pmu::Site& site);

  pmu::Kernel& kernel_;
  std::map<std::string, GroupTestResult> results_;
  std::vector<pmu::Group> held_;
};

// Equal for groups that count the same in the same order.
std::string SignatureOf(std::span<const pmu::Event> events);

}  // namespace exporter
