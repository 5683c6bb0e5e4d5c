#include <gmock/gmock.h>

#include <random>

#include "re2/re2.h"
#include "tests/support/rig.h"

namespace exporter {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing_support::FakeEvent;
using testing_support::Rig;
using testing_support::Scrape;
using testing_support::WideBundle;

constexpr const char* kHostTarget =
    "targets: {t: {cpus: all, bundles: [inst-and-clock, scheduler]}}";

// The loop has four instructions in each of its thousand steps.
void CountTheLoop(
    Rig& rig,
    const std::function<double(const FakeEvent&)>& share = [](const FakeEvent&) { return 1; }) {
  rig.workbench.is_open = true;
  rig.kernel.per_tick = [share](const FakeEvent& event) {
    return static_cast<std::uint64_t>(4000 * share(event));
  };
}

TEST(StartCheck, PassesAnHonestPmuWithinAFewMillisecondsOnNoIsolatedOrExcludedCpu) {
  for (const char* tree : {"skylake-sp", "zen4", "neoverse-n1", "sapphirerapids"}) {
    Rig rig(tree);
    CountTheLoop(rig);
    rig.dir.Write("sys/devices/system/cpu/isolated", "0\n");
    const std::string config =
        "targets: {t: {cpus: all, exclude_cpus: 1, bundles: inst-and-clock}}";
    rig.Configure(config);
    EXPECT_THAT(rig.workbench.cpus_used, ElementsAre(2)) << tree;
    EXPECT_EQ(rig.After(1).Status("t", "inst-and-clock"), "ok") << tree;
    rig.workbench.cpus_used.clear();
    rig.Configure(config);
    EXPECT_TRUE(rig.workbench.cpus_used.empty()) << tree;
  }
}

TEST(StartCheck, SparesTheExcludedCpusOfTargetsThatStatHasReplaced) {
  Rig rig("skylake-sp");
  CountTheLoop(rig);
  Config config =
      LoadConfig(
          rig.dir.Write("c.yaml", "targets: {t: {cpus: all, exclude_cpus: 0, bundles: scheduler}}"))
          .value();
  config.targets.clear();
  ASSERT_TRUE(rig.collector.Configure(std::make_shared<const Config>(std::move(config))).ok());
  EXPECT_THAT(rig.workbench.cpus_used, ElementsAre(1));
}

TEST(StartCheck, WithholdsHardwareBundlesIfInstructionsReadZeroOrHalfOrDouble) {
  for (const double share : {0.0, 0.5, 2.0}) {
    Rig rig("skylake-sp");
    CountTheLoop(rig, [&](const FakeEvent& event) { return event.config == 0xc0 ? share : 1; });
    rig.Configure(kHostTarget);
    const Scrape scrape = rig.After(1);
    EXPECT_EQ(scrape.Status("t", "inst-and-clock"), "unreliable") << share;
    EXPECT_THAT(rig.Message("t", "inst-and-clock"), HasSubstr("start_check: false"));
    EXPECT_FALSE(scrape.Has("pmu_cpu_cycles_total"));
    EXPECT_EQ(scrape.Status("t", "scheduler"), "ok");
  }
}

TEST(StartCheck, UsesTheCountersBeforeOneThatIsDeadOrReadsHalfOrDouble) {
  for (const double share : {0.0, 0.5, 2.0}) {
    for (const int counter : {1, 3}) {
      SCOPED_TRACE(absl::StrCat(share, " on ", counter));
      Rig rig("skylake-sp");
      CountTheLoop(rig,
                   [&](const FakeEvent& event) { return event.counter == counter ? share : 1; });
      rig.AddBundle("p", WideBundle("p", 3, 110));
      rig.Configure("targets: {t: {cpus: all, bundles: [inst-and-clock, p]}}");
      const Scrape scrape = rig.After(1);
      EXPECT_EQ(scrape.Value("pmu_cpu_ipc", {{"cpu", "0"}}), 1);
      EXPECT_EQ(scrape.Status("t", "p"), "does_not_fit");
    }
  }
}

// A guest of a host whose NMI watchdog holds one counter.
void RunUnderKvm(Rig& rig) {
  CountTheLoop(rig);
  rig.SetWatchdog(false);
  rig.pmu().backed = rig.pmu().general - 1;
}

TEST(KvmGuest, CountsTheDefaultAndNamesTheCureForWhatNeedsTheLastCounter) {
  for (const char* tree : {"skylake-sp", "zen4", "sapphirerapids"}) {
    SCOPED_TRACE(tree);
    Rig rig(tree);
    RunUnderKvm(rig);
    rig.pmu().limits.clear();
    rig.Configure("");
    EXPECT_EQ(rig.After(1).Value("pmu_cpu_ipc", {{"cpu", "0"}}), 1);
    rig.AddBundle("all", WideBundle("p", rig.pmu().general, 110));
    rig.AddBundle("most", WideBundle("q", rig.pmu().general - 1, 120,
                                     "  r: {event: r130, optional: true}\n"));
    rig.Configure("targets: {t: {cpus: all, bundles: [all, most]}}");
    const Scrape scrape = rig.After(1);
    EXPECT_EQ(scrape.Status("t", "all"), "does_not_fit");
    EXPECT_THAT(rig.Message("t", "all"), HasSubstr("kernel.nmi_watchdog=0 on the host"));
    EXPECT_EQ(scrape.Status("t", "most"), "ok");
    EXPECT_FALSE(scrape.Has("pmu_cpu_r_total"));
  }
}

TEST(KvmGuest, GivesEachTargetWhatTheEarlierOnesLeaveOnItsCpus) {
  Rig rig("zen4");
  RunUnderKvm(rig);
  rig.AddThread(50, "app", 51, "w", 3);
  for (const char* name : {"p", "q", "r", "s"})
    rig.AddBundle(name, WideBundle(name, 3, name[0] * 10));
  rig.Configure(R"(targets:
  a: {cpus: 0-1, bundles: p}
  b: {cpus: 2, bundles: q}
  c: {cpus: 1-3, bundles: r}
  d: {threads: {process: app}, bundles: s})");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Status("a", "p"), "ok");
  EXPECT_EQ(scrape.Status("b", "q"), "ok");
  EXPECT_EQ(scrape.Status("c", "r"), "does_not_fit");
  EXPECT_EQ(scrape.Status("d", "s"), "does_not_fit");
  ASSERT_TRUE(rig.collector.SetStopped({"p", "q"}, true).ok());
  EXPECT_EQ(rig.After(1).Status("c", "r"), "ok");
}

TEST(KvmGuest, CountsTopdownInTurnsBesideIpc) {
  Rig rig("zen4");
  RunUnderKvm(rig);
  rig.AddThread(50, "app", 51, "w", 3);
  rig.Configure("targets: {t: {threads: {process: app}, bundles: [inst-and-clock, topdown]}}");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Sum("pmu_bundle_up"), 2);
  EXPECT_EQ(scrape.Value("pmu_thread_topdown_machine_clears_total"), 4'000'000);
}

// Each counter should count 4,000 in a millisecond, whether its group takes turns or not.
TEST(KvmGuest, NeverPublishesACounterThatStandsStill) {
  std::mt19937 random(1);
  int published = 0;
  for (int round = 0; round < 40; ++round) {
    Rig rig("zen4");
    RunUnderKvm(rig);
    rig.pmu().backed = 2 + random() % 4;
    std::string config = "targets:\n";
    for (const char* target : {"a", "b"}) {
      const auto bundle = [&](const std::string& name, int first_code) {
        rig.AddBundle(name, WideBundle(name, 2 + random() % 6, first_code,
                                       random() % 2 ? "split: true\n" : ""));
        return name;
      };
      const std::string first = bundle(absl::StrCat(target, "p"), target[0] * 100);
      const std::string second = bundle(absl::StrCat(target, "q"), target[0] * 100 + 10);
      absl::StrAppend(&config, "  ", target, ": {cpus: 0, bundles: [", first, ", ", second, "]}\n");
    }
    rig.Configure(config);
    const Scrape scrape = rig.After(0.2);
    for (const Scrape::Sample& sample : scrape.samples()) {
      if (!RE2::FullMatch(sample.name, R"(pmu_cpu_[ab][pq]\d_total)")) continue;
      EXPECT_EQ(sample.value, 800'000) << sample.name << " in round " << round;
      ++published;
    }
  }
  EXPECT_GT(published, 200);
}

TEST(StartCheck, CanBeTurnedOffAndIsRepeatedAfterAFailure) {
  Rig rig("zen4");
  CountTheLoop(rig, [](const FakeEvent&) { return 0.001; });
  rig.Configure(std::string("start_check: false\n") + kHostTarget);
  EXPECT_EQ(rig.After(1).Status("t", "inst-and-clock"), "ok");
  rig.Configure(kHostTarget);
  EXPECT_EQ(rig.After(1).Status("t", "inst-and-clock"), "unreliable");
  CountTheLoop(rig);
  rig.kernel.SkipAhead(std::chrono::minutes(1));
  EXPECT_EQ(rig.AfterRounds(1).Value("pmu_bundle_up", {{"bundle", "inst-and-clock"}}), 1);
  EXPECT_EQ(rig.StatusAfterGaps("inst-and-clock"), "ok");
}

TEST(StartCheck, ThatIsInconclusiveWithholdsNothing) {
  Rig noisy("zen4");
  CountTheLoop(noisy, [runs = 0](const FakeEvent&) mutable { return 2 + ++runs; });
  noisy.Configure(kHostTarget);
  EXPECT_EQ(noisy.After(1).Status("t", "inst-and-clock"), "ok");

  Rig isolated("zen4");
  CountTheLoop(isolated, [](const FakeEvent&) { return 0; });
  isolated.dir.Write("sys/devices/system/cpu/isolated", "0-3\n");
  isolated.Configure(kHostTarget);
  EXPECT_EQ(isolated.After(1).Status("t", "inst-and-clock"), "ok");

  Rig held("zen4");
  CountTheLoop(held, [](const FakeEvent&) { return 0; });
  held.pmu().held = 5;
  held.Configure(kHostTarget);
  held.pmu().held = 0;
  EXPECT_EQ(held.AfterRounds(2).Status("t", "inst-and-clock"), "ok");
}

TEST(StartCheck, JudgesEachKindOfCoreByItself) {
  Rig rig("alderlake");
  CountTheLoop(rig, [](const FakeEvent& event) { return event.cpu < 4 ? 1 : 0; });
  rig.Configure(kHostTarget);
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Status("t", "inst-and-clock"), "partial");
  EXPECT_EQ(scrape.Select("pmu_cpu_ipc").size(), 4);
}

}  // namespace
}  // namespace exporter
