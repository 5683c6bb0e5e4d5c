#pragma once

#include "exporter/plan/group_layout.h"
#include "exporter/plan/headroom.h"

namespace exporter {

// What is kept of an instance's group that was closed because it got no counters. Left open, it
// would halve the time of the groups behind it, since the kernel stops at the first that does not
// fit, and keep the rotation timer running.
class StarvedGroup {
 public:
  // The group must be disabled, or be a thread's.
  StarvedGroup(const pmu::Site& site, GroupTester& tester, const Host& host);

  // Whether the group should be opened again. A test that fails takes long, so each takes one of
  // `tests_left`, and without any the answer waits for a later round.
  bool WouldRun(const GroupSpec& spec, GroupTester& tester, const Host& host, int& tests_left);

 private:
  int CpuNow(const Host& host) const;

  const pmu::Site site_;
  HeadroomWatch headroom_;
  // The counters may have been freed between the group's last reading and the making of headroom_.
  bool needs_test_ = true;
};

}  // namespace exporter
