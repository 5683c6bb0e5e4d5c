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

TEST(Sharing, AnEventOfSeveralTargetsIsOpenedAndReadOnceOnACpu) {
  Rig rig("skylake-sp");
  rig.Configure(R"(targets:
  a: {cpus: 0-1, bundles: inst-and-clock}
  b: {cpus: 1-2, bundles: [inst-and-clock, last-level-cache]})");
  rig.After(1);
  const int reads = rig.kernel.reads;
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(rig.kernel.reads - reads, 3);
  for (const auto& [cpu, events] : {std::pair{0, 3}, {1, 4}, {2, 4}})
    EXPECT_THAT(rig.kernel.GroupsOn(cpu), testing::ElementsAre(testing::SizeIs(events)));
  for (const char* target : {"a", "b"})
    EXPECT_EQ(scrape.Value("pmu_cpu_cycles_total", {{"target", target}, {"cpu", "1"}}), 2000);
}

TEST(Sharing, ATargetLosesNothingAsAnotherJoinsAndLeavesItsGroup) {
  Rig rig("skylake-sp");
  const std::string first = "targets:\n  a: {cpus: 0, bundles: inst-and-clock}\n";
  rig.Configure(first);
  const pmu::Nanos start = rig.kernel.Now();
  for (const char* second : {"  b: {cpus: 0, bundles: last-level-cache}", ""}) {
    rig.kernel.Sleep(std::chrono::seconds(1));
    rig.Configure(first + second);
  }
  const Scrape scrape = rig.After(1);
  // Time passes in the tests of new groups too.
  EXPECT_EQ(scrape.Value("pmu_cpu_cycles_total"), (rig.kernel.Now() - start).count() / 1e6);
  EXPECT_EQ(scrape.Value("pmu_exporter_gaps_total", {{"target", "a"}}), 0);
  EXPECT_THAT(rig.kernel.GroupsOn(0), testing::ElementsAre(testing::SizeIs(3)));
}

TEST(Sharing, ABundleUnderGiveUpGoesOnlyWhereItWouldTakeTurns) {
  for (const auto& [others, status] : {std::pair{2, "ok"}, {3, "does_not_fit"}}) {
    Rig rig("skylake-sp");
    rig.AddBundle("p", WideBundle("p", 2, 110));
    rig.AddBundle("q", WideBundle("q", others, 120));
    rig.Configure("targets: {t: {cpus: 0, bundles: p, give_up: p}, u: {cpus: 0, bundles: q}}");
    const Scrape scrape = rig.After(1);
    EXPECT_EQ(scrape.Status("t", "p"), status);
    EXPECT_EQ(scrape.Has("pmu_bundle_problem", {{"cause", "given_up"}}), others == 3);
    EXPECT_EQ(scrape.Value("pmu_cpu_running_seconds_total", {{"bundle", "q"}}), 1);
  }
}

}  // namespace
}  // namespace exporter
