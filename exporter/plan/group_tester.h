#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "pmu/perf/group.h"

namespace exporter {

struct GroupTestResult {
  pmu::OpenFailure failure;  // No error if the group opened.
  bool runs = false;         // The group opened, and got the counters too.
};

// Asks the kernel whether events can count together. No table can tell: the answer depends on SMT,
// the NMI watchdog, the hypervisor, other users, and which counters each event may use. A test
// interrupts its CPU, so results are cached.
class GroupTester {
 public:
  explicit GroupTester(pmu::Kernel& kernel) : kernel_(kernel) {}

  GroupTestResult Test(std::span<const pmu::Event> events, const pmu::Site& site);

  // To be called when the PMU's other users may have changed.
  void ClearCache() { results_.clear(); }

  // Call this once the real groups are open, since closing a tracepoint's last descriptor is slow.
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
