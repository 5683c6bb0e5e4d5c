#include <gmock/gmock.h>

#include "exporter/base/log.h"
#include "tests/support/rig.h"

namespace exporter {
namespace {

using testing::HasSubstr;
using testing_support::LabelMap;
using testing_support::Rig;
using testing_support::Scrape;
using testing_support::WideBundle;

// The seconds between two scrapes in which a bundle wanted the counters and did not have them.
double SecondsLost(const Scrape& before, const Scrape& after, const std::string& scope,
                   const LabelMap& labels) {
  const auto lost = [&](const Scrape& scrape) {
    return scrape.Value("pmu_" + scope + "_enabled_seconds_total", labels) -
           scrape.Value("pmu_" + scope + "_running_seconds_total", labels);
  };
  return lost(after) - lost(before);
}

TEST(NeverRuns, OnOneCpuIsClosedThereAndReturnsWhenItsTurnWouldCome) {
  Rig rig("zen4");
  rig.AddBundle("p", WideBundle("p", 3, 110));
  rig.AddBundle("q", WideBundle("q", 5, 120));
  rig.Configure("targets: {t: {cpus: all, bundles: [p, q]}}");
  rig.pmu().held = 2;
  rig.pmu().held_on = {2};
  rig.After(1);
  const Scrape before = rig.AfterRounds(1);
  const Scrape after = rig.AfterRounds(12);
  EXPECT_NEAR(SecondsLost(before, after, "cpu", {{"bundle", "p"}, {"cpu", "2"}}), 0, 1e-6);
  EXPECT_EQ(after.Status("t", "q"), "partial");
  EXPECT_EQ(rig.kernel.GroupsOn(2).size(), 1);
  rig.pmu().held = 0;
  rig.AfterRounds(6);
  EXPECT_EQ(rig.StatusAfterGaps("q"), "ok");
}

TEST(NeverRuns, OnAThreadCostsItsOtherBundlesNothingWhetherItSleepsOrNot) {
  Rig rig("zen4");
  rig.AddThread(50, "app", 51, "w", 1);
  rig.AddBundle("p", WideBundle("p", 2, 110));
  rig.AddBundle("q", WideBundle("q", 4, 120));
  rig.AddBundle("r", WideBundle("r", 2, 130));
  rig.Configure(
      "targets: {host: {cpus: 1, bundles: r}, t: {threads: {process: app}, bundles: [p, q]}}");
  rig.After(1);
  const Scrape before = rig.AfterRounds(1);
  rig.kernel.threads[51] = -1;
  rig.AfterRounds(6);
  rig.kernel.threads[51] = 1;
  const Scrape after = rig.AfterRounds(6);
  EXPECT_NEAR(SecondsLost(before, after, "thread", {{"bundle", "p"}}), 0, 1e-6);
  EXPECT_NEAR(SecondsLost(before, after, "cpu", {{"bundle", "r"}}), 0, 1e-6);
  EXPECT_EQ(after.Status("t", "q"), "not_scheduled");
  rig.AddThread(50, "app", 51, "w", 3);
  rig.AfterRounds(6);
  EXPECT_EQ(rig.StatusAfterGaps("q"), "ok");
}

TEST(NeverRuns, ReturnsAlsoWhileOurOtherGroupsTakeTurns) {
  Rig rig("zen4");
  rig.pmu().held = 1;
  rig.AddBundle("p", WideBundle("p", 3, 110));
  rig.AddBundle("q", WideBundle("q", 3, 120));
  rig.AddBundle("r", WideBundle("r", 5, 130));
  rig.Configure("targets: {t: {cpus: 0, bundles: [p, q, r]}}");
  EXPECT_EQ(rig.AfterRounds(2).Status("t", "r"), "not_scheduled");
  rig.pmu().held = 0;
  EXPECT_EQ(rig.AfterRounds(6).Status("t", "r"), "ok");
}

TEST(Trials, ForAThreadAreNotMisledByOurOwnCpuGroupsAndSpareIsolatedCpus) {
  Rig rig("skylake-sp");
  rig.dir.Write("sys/devices/system/cpu/isolated", "0\n");
  rig.kernel.own_cpu = 1;
  rig.AddThread(50, "app", 51, "w", 0);
  const std::string config = R"(targets:
  host: {cpus: all, exclude_cpus: isolated, bundles: [inst-and-clock, core-power]}
  t: {threads: {process: app}, bundles: [inst-and-clock, branch-mispred]})";
  rig.Configure(config);
  const Scrape before = rig.After(1);
  rig.Configure(config);
  const Scrape after = rig.AfterRounds(2);
  EXPECT_GT(after.Value("pmu_thread_taken_branches_total"), 5000);
  EXPECT_NEAR(SecondsLost(before, after, "thread", {{"bundle", "branch-mispred"}}), 0, 1e-6);
  const int opens = rig.kernel.opens;
  rig.AfterRounds(6);
  EXPECT_EQ(rig.kernel.opens, opens);
  EXPECT_EQ(rig.kernel.opens_on[0], 0);
}

TEST(Trials, SpoiltByAPassingUserAreMadeAgainWhenThatLeaves) {
  Rig rig("zen4");
  rig.pmu().held = 3;
  rig.Configure("targets: {t: {cpus: 0, bundles: branch-mispred}}");
  EXPECT_FALSE(rig.AfterRounds(2).Has("pmu_cpu_taken_branches_total"));
  rig.pmu().held = 0;
  EXPECT_TRUE(rig.AfterRounds(6).Has("pmu_cpu_taken_branches_total"));
}

TEST(Trials, AreNotRepeatedOnAnIsolatedCpuForAnOptionalCounter) {
  Rig rig("zen4");
  rig.dir.Write("sys/devices/system/cpu/isolated", "2\n");
  rig.pmu().held = 3;
  rig.Configure("targets: {t: {cpus: isolated, bundles: branch-mispred}}");
  const int opens = rig.kernel.opens;
  EXPECT_EQ(rig.AfterRounds(6).Status("t", "branch-mispred"), "ok");
  EXPECT_EQ(rig.kernel.opens, opens);
}

TEST(Trials, WaitForTheirTurnBehindManyGroupsOfASlowKernel) {
  Rig rig("zen4");
  rig.kernel.ticks_per_rotation = 10;
  rig.dir.Write("sys/bus/event_source/devices/cpu/perf_event_mux_interval_ms", "10\n");
  std::string config = "targets:\n  t:\n    cpus: 0\n    bundles:\n";
  for (int i = 0; i < 16; ++i) {
    const std::string name = absl::StrCat("p", i, "_");
    rig.AddBundle(name,
                  WideBundle(name, 4, 110 + 4 * i,
                             absl::StrCat("  ", name, "more: {event: r1, optional: true}\n")));
    absl::StrAppend(&config, "    - ", name, "\n");
  }
  rig.Configure(config);
  rig.Configure(config);
  const Scrape scrape = rig.After(2);
  EXPECT_EQ(scrape.Sum("pmu_bundle_up"), 16);
  EXPECT_TRUE(scrape.Has("pmu_cpu_p15_more_total"));
}

TEST(CgroupGroups, TakeCountersOnlyWhileTheirCgroupRuns) {
  Rig rig("zen4");
  for (const char* path : {"", "a/", "b/"})
    rig.dir.Write(absl::StrCat("sys/fs/cgroup/", path, "cgroup.procs"), "");
  rig.kernel.running_cgroups[1] = rig.dir / "sys/fs/cgroup/a";
  rig.AddBundle("p", WideBundle("p", 5, 110));
  rig.Configure("targets: {t: {cgroups: '*', bundles: p}}");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Status("t", "p"), "ok");
  EXPECT_EQ(scrape.Value("pmu_cgroup_running_seconds_total", {{"cgroup", "a"}}), 1);
  EXPECT_EQ(scrape.Value("pmu_cgroup_enabled_seconds_total", {{"cgroup", "b"}}), 0);
}

TEST(Starvation, GivesNoFiguresAndEndsByItself) {
  Rig rig("zen4");
  rig.AddBundle("p", WideBundle("p", 2, 110));
  rig.Configure("targets: {t: {cpus: 0, bundles: [p]}}");
  const Scrape before = rig.After(1);
  rig.pmu().held = 5;
  const Scrape starved = rig.After(1);
  EXPECT_EQ(starved.Status("t", "p"), "not_scheduled");
  EXPECT_FALSE(starved.Has("pmu_cpu_p_ratio"));
  EXPECT_FALSE(starved.Has("pmu_cpu_p0_total"));
  rig.collector.Discover();
  EXPECT_EQ(rig.After(1).Status("t", "p"), "not_scheduled");
  rig.pmu().held = 0;
  const Scrape after = rig.AfterRounds(1);
  after.ExpectNoFallSince(before);
  EXPECT_EQ(after.Value("pmu_cpu_p_ratio"), 1);
  EXPECT_GT(after.Value("pmu_exporter_gaps_total"), 0);
  EXPECT_EQ(rig.StatusAfterGaps("p"), "ok");
}

TEST(Starvation, ASharedGroupSplitsWhenCountersGetScarceAndJoinsAgain) {
  Rig rig("zen4");
  rig.SetWatchdog(false);
  rig.AddBundle("p", WideBundle("p", 2, 110));
  rig.AddBundle("q", WideBundle("q", 3, 120));
  rig.Configure("targets: {t: {cpus: 0, bundles: [p, q]}}");
  rig.pmu().held = 4;
  EXPECT_EQ(rig.After(1).Sum("pmu_bundle_up"), 0);
  rig.collector.Discover();
  EXPECT_EQ(rig.After(1).Status("t", "p"), "partial");  // It lacks the time up to that round.
  EXPECT_EQ(rig.StatusAfterGaps("p"), "ok");
  rig.pmu().held = 0;
  EXPECT_EQ(rig.AfterRounds(2).Sum("pmu_bundle_up"), 2);
  EXPECT_EQ(rig.kernel.GroupsOn(0).size(), 1);
}

TEST(Starvation, OfAThreadNamesTheTargetThatHoldsTheCounters) {
  Rig rig("zen4");
  rig.AddBundle("p", WideBundle("p", 5, 110));
  rig.AddThread(50, "app", 51, "busy", 0);
  rig.Configure(
      "targets: {hog: {cpus: all, bundles: p}, app: {threads: {process: app}, bundles: "
      "inst-and-clock}}");
  EXPECT_EQ(rig.After(1).Status("app", "inst-and-clock"), "not_scheduled");
  EXPECT_THAT(rig.Message("app", "inst-and-clock"), HasSubstr("\"hog\""));
}

TEST(Starvation, IsNotBlamedOnAnotherProgramWhileAGroupAwaitsItsFirstTurn) {
  Rig rig("zen4");
  rig.kernel.ticks_per_rotation = 4;
  rig.AddThread(50, "app", 51, "w", -1);
  rig.AddBundle("p", WideBundle("p", 4, 110));
  rig.AddBundle("q", WideBundle("q", 4, 120));
  rig.AddBundle("r", WideBundle("r", 4, 130));
  rig.Configure("min_interval: 0s\ntargets: {t: {threads: {process: app}, bundles: [p, q, r]}}");
  rig.kernel.threads[51] = 0;
  rig.After(0.001);
  rig.kernel.threads[51] = -1;
  const Scrape waiting = rig.AfterRounds(2);
  EXPECT_EQ(waiting.Status("t", "r"), "not_scheduled");
  EXPECT_FALSE(waiting.Has("pmu_thread_r0_total"));
  EXPECT_THAT(rig.Message("t", "r"), HasSubstr("first turn"));
  rig.kernel.threads[51] = 0;
  EXPECT_EQ(rig.After(0.1).Sum("pmu_bundle_up"), 3);
}

TEST(Starvation, IsBlamedOnAnotherProgramOnceTheFirstTurnIsOverdue) {
  Rig rig("zen4");
  rig.AddThread(50, "app", 51, "w", 0);
  rig.AddBundle("p", WideBundle("p", 2, 110));
  rig.Configure("min_interval: 0s\ntargets: {t: {threads: {process: app}, bundles: p}}");
  rig.pmu().held = 5;
  rig.After(0.2);
  EXPECT_THAT(rig.Message("t", "p"), HasSubstr("first turn"));
  rig.After(0.1);
  EXPECT_THAT(rig.Message("t", "p"), HasSubstr("because another program holds"));
  rig.kernel.threads[51] = -1;
  rig.After(1);
  EXPECT_THAT(rig.Message("t", "p"), HasSubstr("because another program holds"));
}

TEST(Starvation, ThatIsMadeUpForInTheTotalsSpoilsNoRatio) {
  Rig rig("zen4");
  rig.AddThread(50, "app", 51, "w", 0);
  rig.AddBundle("mine", "counters: {c: cycles}\nmetrics: {rate: c / seconds}");
  rig.Configure(
      "min_interval: 0s\nwindow: 0s\ntargets: {t: {threads: {process: app}, bundles: mine}}");
  rig.After(0.01);
  rig.pmu().held = 5;
  rig.After(0.2);
  rig.pmu().held = 0;
  const Scrape carried_wait = rig.After(0.01);
  EXPECT_EQ(carried_wait.Value("pmu_thread_c_total"), 220);
  EXPECT_FALSE(carried_wait.Has("pmu_thread_rate"));
  EXPECT_EQ(rig.After(0.01).Value("pmu_thread_rate"), 1000);
}

// The work stops when the other program comes, so any estimate would be too high.
TEST(LostTurns, AreAGapOfTheHardwareBundlesInEveryScopeAndAtAnyInterval) {
  for (const auto& [scope, selector] : {std::pair{"cpu", "cpus: 0"},
                                        {"thread", "threads: {process: app}"},
                                        {"cgroup", "cgroups: a"}}) {
    for (const double held_for : {0.5, 5.0, 60.0}) {
      SCOPED_TRACE(absl::StrCat(scope, " ", held_for));
      Rig rig("zen4");
      rig.AddThread(50, "app", 51, "w", 0);
      for (const char* path : {"", "a/"})
        rig.dir.Write(absl::StrCat("sys/fs/cgroup/", path, "cgroup.procs"), "");
      rig.kernel.running_cgroups[0] = rig.dir / "sys/fs/cgroup/a";
      rig.AddBundle("p", WideBundle("p", 2, 110));
      rig.Configure(absl::StrCat("min_interval: 0s\ntargets: {t: {", selector,
                                 ", bundles: [p, scheduler]}}"));
      rig.kernel.Sleep(std::chrono::milliseconds(200));
      rig.pmu().held = 5;
      const Scrape lost = rig.After(held_for);
      EXPECT_EQ(lost.Value(absl::StrCat("pmu_", scope, "_p0_total")), 200);
      EXPECT_FALSE(lost.Has(absl::StrCat("pmu_", scope, "_p_ratio")));
      EXPECT_EQ(lost.Status("t", "p"), "partial");
      EXPECT_THAT(rig.Message("t", "p"), testing::StartsWith("some earlier work is missing"));
      EXPECT_EQ(lost.Status("t", "scheduler"), "ok");
      EXPECT_EQ(lost.Value("pmu_exporter_gaps_total"), 1);
      rig.pmu().held = 0;
      const Scrape after = rig.After(3);
      EXPECT_EQ(after.Value(absl::StrCat("pmu_", scope, "_p0_total")), 3200);
      EXPECT_EQ(rig.StatusAfterGaps("p"), "ok");
    }
  }
}

TEST(LostTurns, AreNotThoseThatOurOtherTargetsTakeEvenJustBeforeAReload) {
  Rig rig("zen4");
  rig.AddThread(50, "app", 51, "w", 0);
  for (const char* name : {"p", "q", "r"})
    rig.AddBundle(name, WideBundle(name, name[0] == 'p' ? 3 : 5, name[0] * 10));
  rig.AddBundle("s", WideBundle("s", 2, 110));
  const std::string kept = "a: {cpus: 0, bundles: p}, t: {threads: {process: app}, bundles: s}";
  rig.Configure("targets: {" + kept + ", b: {cpus: 0, bundles: [q, r]}}");
  rig.kernel.Sleep(std::chrono::seconds(30));
  rig.Configure("targets: {" + kept + "}");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Sum("pmu_exporter_gaps_total"), 0);
  EXPECT_NEAR(scrape.Value("pmu_cpu_p0_total"), 31'000, 500);
  EXPECT_NEAR(scrape.Value("pmu_thread_s0_total"), 31'000, 500);
}

TEST(Starvation, IsAWarningOnlyOnceTheFirstTurnIsOverdue) {
  Rig rig("zen4");
  rig.kernel.ticks_per_rotation = 4;
  rig.AddBundle("p", WideBundle("p", 6, 110, "split: true\n"));
  const auto log_of = [](const std::function<void()>& action) {
    SetLogLevel(Level::kInfo);  // Other tests raise it.
    FlushLog();
    testing::internal::CaptureStderr();
    action();
    FlushLog();
    return testing::internal::GetCapturedStderr();
  };
  const std::string at_start = log_of([&] {
    rig.Configure("min_interval: 0s\ntargets: {t: {cpus: all, bundles: p}}");
    rig.pmu().held = 5;
    rig.After(0.001);
  });
  EXPECT_THAT(at_start, HasSubstr("awaits its turn"));
  EXPECT_THAT(at_start, testing::Not(HasSubstr("level=warn")));
  EXPECT_THAT(log_of([&] { rig.After(1); }), HasSubstr("level=warn"));
}

}  // namespace
}  // namespace exporter
