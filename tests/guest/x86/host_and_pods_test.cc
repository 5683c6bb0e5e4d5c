#include <gmock/gmock.h>

#include "tests/guest/guest.h"
#include "tests/support/cgroup.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

namespace testing_support {
namespace {

// These are the bundles of the chart, and of the default configuration with kubernetes.yaml.
TEST(HostAndPods, TakeNoTurnsAndGiveEachPodItsIpcAndMisses) {
  const Cgroup pod("pod");
  Daemon daemon;
  daemon.Start(absl::StrCat(
      kCalm, "  host: {cpus: all, give_up: core-power, ",
      "bundles: [cpu-time, inst-and-clock, core-power, scheduler, page-faults]}\n",
      "  pods: {cgroups: ", pod.name, ", bundles: [cpu-time, cpu-neighbours, inst-and-clock, ",
      "last-level-cache, scheduler, page-faults]}"));
  pod.Run([] { PinTo(0), Spin(25'000'000); });
  const Scrape scrape = daemon.Metrics();
  EXPECT_EQ(scrape.Select("pmu_bundle_status", {{"target", "pods"}, {"status", "ok"}}).size(), 6);
  EXPECT_NEAR(scrape.Sum("pmu_cgroup_instructions_total"), 50e6, 5e6);
  EXPECT_TRUE(scrape.Has("pmu_cgroup_ipc"));
  EXPECT_GT(scrape.Sum("pmu_cgroup_l3_misses_total"), 0);
  for (const std::string scope : {"pmu_cpu", "pmu_cgroup"}) {
    for (const Scrape::Sample& enabled : scrape.Select(scope + "_enabled_seconds_total"))
      EXPECT_GE(scrape.Value(scope + "_running_seconds_total", enabled.labels),
                0.99 * enabled.value);
  }
}

}  // namespace
}  // namespace testing_support
