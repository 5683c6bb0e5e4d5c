#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "tests/support/rig.h"

namespace exporter {
namespace {

using testing::HasSubstr;
using testing_support::Rig;
using testing_support::Scrape;

// Counters NAME0 and so on, each of which takes a general counter.
std::string WideBundle(const std::string& name, int count, int first_code,
                       const std::string& more = "") {
  std::string text = "requires: {vendor: [intel, amd]}\ncounters:\n";
  for (int i = 0; i < count; ++i)
    absl::StrAppend(&text, "  ", name, i, ": r", first_code + i, "\n");
  return absl::StrCat(text, more, "metrics: {", name, "_ratio: ", name, "0 / ", name, "1}\n");
}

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
  rig.pmu().has_watchdog = true;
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

TEST(Starvation, GivesNoFiguresAndEndsByItself) {
  Rig rig("zen4");
  rig.AddBundle("p", WideBundle("p", 2, 110));
  rig.Configure("targets: {t: {cpus: 0, bundles: [p]}}");
  const Scrape before = rig.After(1);
  rig.pmu().held = 6;
  const Scrape starved = rig.After(1);
  EXPECT_EQ(starved.Status("t", "p"), "not_scheduled");
  EXPECT_FALSE(starved.Has("pmu_cpu_p_ratio"));
  EXPECT_FALSE(starved.Has("pmu_cpu_p0_total"));
  rig.collector.Discover();
  EXPECT_EQ(rig.After(1).Status("t", "p"), "not_scheduled");
  rig.pmu().held = 0;
  const Scrape after = rig.After(1);
  after.ExpectNoFallSince(before);
  EXPECT_EQ(after.Status("t", "p"), "ok");
  EXPECT_EQ(after.Value("pmu_cpu_p_ratio"), 1);
}

TEST(Starvation, ASharedGroupSplitsWhenCountersGetScarceAndJoinsAgain) {
  Rig rig("zen4");
  rig.AddBundle("p", WideBundle("p", 2, 110));
  rig.AddBundle("q", WideBundle("q", 3, 120));
  rig.Configure("targets: {t: {cpus: 0, bundles: [p, q]}}");
  rig.pmu().held = 4;
  EXPECT_EQ(rig.After(1).Sum("pmu_bundle_up"), 0);
  rig.collector.Discover();
  EXPECT_EQ(rig.After(1).Status("t", "p"), "ok");
  rig.pmu().held = 0;
  rig.After(2);
  rig.collector.Discover();
  EXPECT_EQ(rig.After(1).Sum("pmu_bundle_up"), 2);
  EXPECT_EQ(rig.kernel.GroupsOn(0).size(), 1);
}

TEST(Starvation, OfAThreadNamesTheTargetThatHoldsTheCounters) {
  Rig rig("zen4");
  rig.AddBundle("p", WideBundle("p", 6, 110));
  rig.AddThread(50, "app", 51, "busy", 0);
  rig.Configure(
      "targets: {hog: {cpus: all, bundles: p}, app: {threads: {process: app}, bundles: "
      "inst-and-clock}}");
  EXPECT_EQ(rig.After(1).Status("app", "inst-and-clock"), "not_scheduled");
  EXPECT_THAT(rig.Message("app", "inst-and-clock"), HasSubstr("\"hog\""));
}

TEST(Starvation, ThatIsMadeUpForInTheTotalsSpoilsNoRatio) {
  Rig rig("zen4");
  rig.AddThread(50, "app", 51, "w", 0);
  rig.AddBundle("mine", "counters: {c: cycles}\nmetrics: {rate: c / seconds}");
  rig.Configure(
      "min_interval: 0s\nwindow: 0s\ntargets: {t: {threads: {process: app}, bundles: mine}}");
  rig.After(0.01);
  rig.pmu().held = 6;
  rig.After(0.2);
  rig.pmu().held = 0;
  const Scrape carried_wait = rig.After(0.01);
  EXPECT_EQ(carried_wait.Value("pmu_thread_c_total"), 220);
  EXPECT_FALSE(carried_wait.Has("pmu_thread_rate"));
  EXPECT_EQ(rig.After(0.01).Value("pmu_thread_rate"), 1000);
}

}  // namespace
}  // namespace exporter
