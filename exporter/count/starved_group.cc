#include "exporter/count/starved_group.h"

#include "exporter/discover/tasks/processes.h"

namespace exporter {

// A cgroup's group takes its turn among those of the CPU, so it is tested as one of them.
StarvedGroup::StarvedGroup(const pmu::Site& site, GroupTester& tester, const Host& host)
    : site_(site.is_cgroup ? pmu::Site{.cpu = site.cpu} : site),
      headroom_(tester, host, CpuNow(host), site.cpu >= 0 ? 1 : 0) {}

int StarvedGroup::CpuNow(const Host& host) const {
  return site_.cpu >= 0 ? site_.cpu : LastCpuOf(host.roots(), site_.pid);
}

bool StarvedGroup::WouldRun(const GroupSpec& spec, GroupTester& tester, const Host& host,
                            int& tests_left) {
  needs_test_ |= spec.events[0].kind != pmu::Source::Kind::kCore ||
                 headroom_.MayHaveGrown(tester, host, CpuNow(host));
  if (!needs_test_ || tests_left == 0) return false;
  GroupTestResult result = tester.TestAgain(spec.events, site_);
  // A sleeping thread cannot be tested, so the test is whether the group fits beside those of its
  // CPU. If that test cannot even be opened, the group is opened again and the next scrape decides.
  if (result.is_asleep) result = tester.TestBesideOthers(spec.events, CpuNow(host));
  if (result.runs || !result.opens()) return true;
  needs_test_ = false;
  --tests_left;
  return false;
}

}  // namespace exporter
