#include <gmock/gmock.h>

#include "tests/support/rig.h"

namespace exporter {
namespace {

using testing_support::FakeEvent;
using testing_support::Rig;
using testing_support::Scrape;

// Each of the two ratios takes three of Skylake's four counters, and both need `base`.
constexpr const char* kSplit = R"(
requires: {vendor: intel}
split: true
counters: {base: r10, p: r11, q: r12, r: r13, t: r14, spare: {event: r15, optional: true}}
metrics: {first: (p + q) / base, second: (r + t) / base, whole: (p + q + r + t) / base}
)";

TEST(Split, KeepsEachFormulaInOneGroupSoThatABurstInAnotherCannotSkewIt) {
  Rig rig("skylake-sp");
  rig.AddBundle("b", kSplit);
  rig.Configure("targets: {t: {cpus: 0, bundles: b}}");
  ASSERT_EQ(rig.kernel.GroupsOn(0).size(), 2);
  // All the work falls in the turns of one group.
  rig.kernel.per_tick = [&](const FakeEvent&) {
    return rig.kernel.Now().count() / 1'000'000 % 2 == 0 ? 100 : 1;
  };
  const Scrape scrape = rig.After(2);
  EXPECT_EQ(scrape.Status("t", "b"), "ok");
  EXPECT_EQ(scrape.Value("pmu_cpu_first"), 2);
  EXPECT_EQ(scrape.Value("pmu_cpu_second"), 2);
  EXPECT_TRUE(scrape.Has("pmu_cpu_spare_total"));
}

TEST(Split, PublishesEachCounterOnceInEveryScope) {
  for (const auto& [scope, selector] : {std::pair{"cpu", "cpus: 1"},
                                        {"thread", "threads: {process: app}"},
                                        {"cgroup", "cgroups: a"}}) {
    Rig rig("skylake-sp");
    rig.AddThread(50, "app", 51, "w", 1);
    for (const char* path : {"", "a/"})
      rig.dir.Write(absl::StrCat("sys/fs/cgroup/", path, "cgroup.procs"), "");
    rig.kernel.running_cgroups[1] = rig.dir / "sys/fs/cgroup/a";
    rig.AddBundle("b", kSplit);
    const std::string config = absl::StrCat("targets: {t: {", selector, ", bundles: b}}");
    rig.Configure(config);
    const Scrape scrape = rig.After(2);
    const std::string prefix = absl::StrCat("pmu_", scope, "_");
    EXPECT_EQ(scrape.Value(prefix + "base_total"), 2000) << scope;
    EXPECT_EQ(scrape.Value(prefix + "t_total"), 2000) << scope;
    EXPECT_EQ(scrape.Value(prefix + "whole"), 4) << scope;
    EXPECT_EQ(scrape.Value(prefix + "enabled_seconds_total"), 2) << scope;
    EXPECT_EQ(scrape.Value(prefix + "running_seconds_total"), 1) << scope;
    rig.Configure(config);
    rig.After(1).ExpectNoFallSince(scrape);
  }
}

TEST(Split, HasTheTimesOfTheGroupThatRanLeast) {
  Rig rig("zen4");
  rig.AddBundle("b", testing_support::WideBundle("b", 6, 110, "split: true\n"));
  rig.kernel.ticks_per_rotation = 40;
  rig.Configure("raw_counts: true\ntargets: {t: {cpus: 0, bundles: b}}");
  const Scrape scrape = rig.After(0.1);
  const double first = scrape.Value("pmu_cpu_b0_raw_total");
  const double second = scrape.Value("pmu_cpu_b5_raw_total");
  EXPECT_NE(first, second);
  EXPECT_EQ(scrape.Value("pmu_cpu_running_seconds_total"), std::min(first, second) / 1000);
}

TEST(Split, StaysOneGroupWhereThatFits) {
  Rig rig("sapphirerapids");
  rig.pmu().limits.clear();
  rig.AddBundle("b", kSplit);
  rig.Configure("targets: {t: {cpus: 0, bundles: b}}");
  EXPECT_EQ(rig.kernel.GroupsOn(0).size(), 1);
}

TEST(Split, GivesNothingWhereOneOfItsGroupsCannotRun) {
  Rig rig("zen4");
  rig.AddBundle("b", testing_support::WideBundle("b", 6, 110, "split: true\n"));
  rig.Configure("targets: {t: {cpus: 0-1, bundles: b}}");
  rig.pmu().held = 2;
  rig.pmu().held_on = {1};
  EXPECT_FALSE(rig.After(1).Has("pmu_cpu_b5_total", {{"cpu", "1"}}));
  const Scrape scrape = rig.AfterRounds(2);
  EXPECT_EQ(scrape.Status("t", "b"), "partial");
  EXPECT_FALSE(scrape.Has("pmu_cpu_b5_total", {{"cpu", "1"}}));
  EXPECT_TRUE(rig.kernel.GroupsOn(1).empty());
}

TEST(Smt, ChoosesTheVariantAndFollowsWhenItIsTurnedOff) {
  Rig rig("skylake-sp");
  rig.AddBundle("b", R"yaml(
counters: {c: cycles, absent: {event: topdown-retiring, optional: true}}
terms: {variant: 0}
metrics: {chosen: variant, threads: "if(host.smt, host.cpus, absent)"}
variants: [{requires: {smt: true}, terms: {variant: 1}}])yaml");
  rig.Configure("targets: {t: {cpus: 0, bundles: b}}");
  const Scrape before = rig.After(1);
  EXPECT_EQ(before.Value("pmu_cpu_chosen"), 1);
  EXPECT_EQ(before.Value("pmu_cpu_threads"), 4);
  rig.kernel.Sleep(std::chrono::seconds(1));
  rig.dir.Write("sys/devices/system/cpu/smt/active", "0\n");
  for (const int cpu : {2, 3}) rig.SetOnline(cpu, false);
  const Scrape after = rig.AfterRounds(2);

  EXPECT_EQ(after.Value("pmu_cpu_chosen"), 0);
  EXPECT_FALSE(after.Has("pmu_cpu_threads"));
  after.ExpectNoFallSince(before);
}

// Each test of a group that the watchdog starves waits a tenth of a second, by the fake's clock.
TEST(Split, GivesUpOnASizeOfGroupThatNeverRuns) {
  Rig rig("zen4");
  rig.AddBundle("wide", testing_support::WideBundle("w", 40, 100, "split: true\n"));
  const pmu::Nanos start = rig.kernel.Now();
  rig.Configure("targets: {t: {cpus: 0, bundles: wide}}");
  EXPECT_LT(pmu::Seconds(rig.kernel.Now() - start), 1);
  EXPECT_EQ(rig.kernel.GroupsOn(0).size(), 8);
}

}  // namespace
}  // namespace exporter
