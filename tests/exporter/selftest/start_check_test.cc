#include <gmock/gmock.h>

#include "tests/support/rig.h"

namespace exporter {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing_support::FakeEvent;
using testing_support::Rig;
using testing_support::Scrape;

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

TEST(StartCheck, WithholdsHardwareBundlesIfAnyCounterIsDeadOrReadsHalfOrDouble) {
  for (const double share : {0.0, 0.5, 2.0}) {
    for (const int counter : {1, 3}) {
      Rig rig("skylake-sp");
      CountTheLoop(rig,
                   [&](const FakeEvent& event) { return event.counter == counter ? share : 1; });
      rig.Configure(kHostTarget);
      const Scrape scrape = rig.After(1);
      EXPECT_EQ(scrape.Status("t", "inst-and-clock"), "unreliable") << share << " on " << counter;
      EXPECT_THAT(rig.Message("t", "inst-and-clock"), HasSubstr("start_check: false"));
      EXPECT_FALSE(scrape.Has("pmu_cpu_cycles_total"));
      EXPECT_EQ(scrape.Status("t", "scheduler"), "ok");
    }
  }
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
  EXPECT_EQ(rig.AfterRounds(1).Status("t", "inst-and-clock"), "ok");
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
