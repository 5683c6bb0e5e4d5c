#include <gmock/gmock.h>

#include "tests/support/rig.h"

namespace exporter {
namespace {

using testing_support::Rig;
using testing_support::Scrape;
using testing_support::WideBundle;

TEST(Sharing, BundlesThatDoNotFitTogetherAreMultiplexedAndScaled) {
  Rig rig("skylake-sp");
  rig.AddBundle("p", WideBundle("p", 3, 110));
  rig.AddBundle("q", WideBundle("q", 3, 120));
  rig.Configure("raw_counts: true\ntargets: {t: {cpus: 0, bundles: [p, q]}}");
  const Scrape scrape = rig.After(2);
  EXPECT_EQ(scrape.Value("pmu_cpu_running_seconds_total", {{"bundle", "p"}}), 1);
  EXPECT_EQ(scrape.Value("pmu_cpu_p0_raw_total"), 1000);
  EXPECT_EQ(scrape.Value("pmu_cpu_p0_total"), 2000);
}

TEST(Sharing, AGroupThatFitsOnlyAnEmptyPmuIsNotShared) {
  Rig rig("zen4");
  rig.AddBundle("p", WideBundle("p", 3, 110));
  rig.AddBundle("q", WideBundle("q", 3, 120));
  rig.Configure("targets: {t: {cpus: 0, bundles: [p, q]}}");
  EXPECT_EQ(rig.After(1).Sum("pmu_bundle_up"), 2);
  EXPECT_EQ(rig.kernel.GroupsOn(0).size(), 2);
}

TEST(Sharing, TooLargeABundleDoesNotFitAndTakesNothingElseDown) {
  Rig rig("skylake-sp");
  rig.AddBundle("p", WideBundle("p", 5, 110));
  rig.Configure("targets: {t: {cpus: 0, bundles: [p, inst-and-clock]}}");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Status("t", "p"), "does_not_fit");
  EXPECT_EQ(scrape.Status("t", "inst-and-clock"), "ok");
}

TEST(Sharing, AnOptionalCounterThatDoesNotFitIsDropped) {
  Rig rig("skylake-sp");
  rig.AddBundle("p", WideBundle("p", 4, 110, "  extra: {event: r199, optional: true}\n"));
  rig.Configure("targets: {t: {cpus: 0, bundles: [p]}}");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Status("t", "p"), "ok");
  EXPECT_EQ(scrape.Value("pmu_cpu_p3_total"), 1000);
  EXPECT_FALSE(scrape.Has("pmu_cpu_extra_total"));
}

}  // namespace
}  // namespace exporter
