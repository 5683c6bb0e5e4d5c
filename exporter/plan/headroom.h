#pragma once

#include "exporter/plan/group_tester.h"
#include "exporter/plan/host.h"

namespace exporter {

// Tells when it is worth testing again a group that got no counters on a CPU. Such a test takes
// time from the groups that do run, so this first counts the counters that they leave free, which
// costs them nothing.
class HeadroomWatch {
 public:
  // Counts for the first time, so our own groups must be running by then. `closed` is the number
  // of this CPU's planned groups that the caller has closed.
  HeadroomWatch(GroupTester& tester, const Host& host, int cpu, std::size_t closed = 0)
      : closed_(closed) {
    MayHaveGrown(tester, host, cpu);
  }

  // Whether counters have been freed since the last call. It also says yes where it cannot tell.
  bool MayHaveGrown(GroupTester& tester, const Host& host, int cpu);

 private:
  const std::size_t closed_;
  std::size_t headroom_ = 0;  // The number of events that fitted.
};

// A generic event such as "cycles", in user mode and outside guests, which needs the least
// privilege.
pmu::Event PlainEvent(const Host& host, std::size_t core_kind, const char* name);

// Such an event that no fixed counter can count.
pmu::Event GeneralEvent(const Host& host, std::size_t core_kind);

}  // namespace exporter
