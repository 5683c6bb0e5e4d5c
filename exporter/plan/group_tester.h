#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "exporter/plan/host.h"
#include "exporter/plan/own_groups.h"
#include "pmu/perf/group.h"

namespace exporter {

struct GroupTestResult {
  pmu::OpenFailure failure;   // No error if the group opened.
  bool runs = false;          // The group opened, and got the counters too.
  bool is_asleep = false;     // Its thread did not run, so nothing was learnt.
  bool lacks_guests = false;  // See pmu::Group::lacks_guests.

  const CounterLimit* past_limit = nullptr;  // If set, the group needs counters that do not work.

  bool opens() const { return failure.error == 0; }
};

// Asks the kernel whether events can count together. No table can tell: the answer depends on SMT,
// the NMI watchdog, the hypervisor, other users, and which counters each event may use. A test
// interrupts its CPU, so results are cached.
class GroupTester {
 public:
  explicit GroupTester(pmu::Kernel& kernel) : kernel_(kernel) {}

  // Waits for the group's turn. Meanwhile the kernel rotates, which takes time from other groups.
  GroupTestResult Test(std::span<const pmu::Event> events, const pmu::Site& site);
  GroupTestResult TestAgain(std::span<const pmu::Event> events, const pmu::Site& site);

  // Whether the group gets counters at once, beside those that have them. It is closed before the
  // kernel rotates, so it costs them nothing. Results are kept for one round.
  GroupTestResult TestBesideOthers(std::span<const pmu::Event> events, int cpu);

  // On a PMU with a counter limit, Test then goes by that alone. A test that ran beside our other
  // groups could push one of those onto a counter that does not work.
  void SetHost(const Host& host);

  void BeginRound(const OwnGroups& own);
  const OwnGroups& own_groups() const { return own_groups_; }

  // How often Test has answered that a group opens but does not run.
  std::size_t starved_results() const { return starved_results_; }

  // To be called when the PMU's other users may have changed.
  void ClearCache() { results_.clear(); }

  // Call this once the real groups are open, since closing a tracepoint's last descriptor is slow.
  void CloseTestGroups() { held_.clear(); }

 private:
  GroupTestResult Try(std::span<const pmu::Event> events, const pmu::Site& site, pmu::Nanos wait);
  GroupTestResult TryOnOwnThread(std::span<const pmu::Event> events, const pmu::Site& site);

  pmu::Kernel& kernel_;
  std::map<std::string, GroupTestResult> results_;
  std::map<std::string, GroupTestResult> results_of_round_;
  std::vector<pmu::Group> held_;
  std::map<std::string, CounterLimit> limits_;  // By source.
  // For each source of a hybrid CPU, the events that always hold a counter there.
  std::map<std::string, std::vector<pmu::Event>> pinned_on_hybrid_;
  OwnGroups own_groups_;
  std::size_t starved_results_ = 0;
};

// Equal for groups that count the same in the same order.
std::string SignatureOf(std::span<const pmu::Event> events);

}  // namespace exporter
