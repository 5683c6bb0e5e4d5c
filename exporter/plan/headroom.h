#pragma once

#include "exporter/plan/group_tester.h"
#include "exporter/plan/host.h"

namespace exporter {

// Tells when it is worth testing again a group that got no counters on a CPU. Such a test takes
// time from the groups that do run, so this first looks at how many counters they leave free, which
// costs them nothing.
class HeadroomWatch {
 public:
  // Takes the first look. Our own groups must be running by then, except for `closed` of those that
  // the layouts put on this CPU.
  HeadroomWatch(GroupTester& tester, const Host& host, int cpu, std::size_t closed = 0)
      : closed_(closed) {
    MayHaveGrown(tester, host, cpu);
  }

  // Whether counters have been freed since the last look, or looking cannot tell.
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
