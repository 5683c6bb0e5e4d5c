#include <gtest/gtest.h>

#include <list>

#include "absl/strings/str_cat.h"
#include "tests/support/cgroup.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

namespace testing_support {
namespace {

std::string OwnCgroups() {
  return absl::StrCat(kEager, "targets: {t: {cgroups: '", Cgroup::Prefix(),
                      "*', bundles: page-faults}}");
}

TEST(Cgroups, ShowTheirOwnFaultsFromEveryCpu) {
  SKIP_UNLESS_ROOT();
  const Cgroup busy("busy");
  const Cgroup idle("idle");
  Daemon daemon;
  daemon.Start(OwnCgroups());
  busy.Run([last = LastCpu()] {
    TouchNewPages(4000);
    PinTo(::sched_getcpu() == last ? 0 : last);
    TouchNewPages(6000);
  });
  const Scrape scrape = daemon.Metrics();
  EXPECT_NEAR(scrape.Value("pmu_cgroup_minor_faults_total", {{"cgroup", busy.name}}), 10'000, 100);
  EXPECT_EQ(scrape.Value("pmu_cgroup_minor_faults_total", {{"cgroup", idle.name}}), 0);
}

TEST(Cgroups, ComeAndGoAndCountAgainAtAnOldPath) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start("linger: 200ms\n" + OwnCgroups());
  std::list<Cgroup> cgroups;
  for (int i = 0; i < 100; ++i) cgroups.emplace_back(absl::StrCat(i));
  daemon.Await([](const Scrape& scrape) {
    return scrape.Select("pmu_cgroup_minor_faults_total").size() == 100;
  });
  cgroups.pop_front();
  const Cgroup& again = cgroups.emplace_front("0");
  daemon.Await([&](const Scrape& scrape) {
    again.Run([] { TouchNewPages(500); });
    return scrape.Sum("pmu_cgroup_minor_faults_total", {{"cgroup", again.name}}) >= 500;
  });
  cgroups.clear();
  daemon.AwaitStatus("t", "page-faults", "no_match");
  daemon.Await([](const Scrape& scrape) { return !scrape.Has("pmu_cgroup_minor_faults_total"); });
  EXPECT_TRUE(Eventually([&] { return daemon.PerfDescriptors() == 0; }));
}

}  // namespace
}  // namespace testing_support
