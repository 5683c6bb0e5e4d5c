#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include "absl/strings/str_cat.h"
#include "exporter/discover/tasks/task_cache.h"
#include "tests/support/rig.h"

namespace exporter {
namespace {

using testing::HasSubstr;
using testing_support::FakeKernel;
using testing_support::Rig;
using testing_support::Scrape;

constexpr const char* kFaultsOfApp =
    "targets: {t: {threads: {process: app}, bundles: page-faults}}";

TEST(Threads, OfOneNameShareATotalThatOutlastsEachOfThem) {
  Rig rig("no-pmu");
  for (const int tid : {51, 52, 53}) rig.AddThread(50, "app", tid, "pool", 0);
  rig.Configure(kFaultsOfApp);
  rig.kernel.Sleep(std::chrono::seconds(1));
  rig.RemoveThread(50, 51);
  rig.AddThread(50, "app", 52, "renamed", 0);
  rig.collector.Discover();
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Value("pmu_thread_minor_faults_total", {{"thread", "pool"}}), 4000);
  EXPECT_EQ(scrape.Value("pmu_thread_minor_faults_total", {{"thread", "renamed"}}), 1000);
}

TEST(Threads, AReusedIdIsANewThread) {
  Rig rig("no-pmu");
  rig.AddThread(50, "app", 51, "w", 0);
  rig.Configure(kFaultsOfApp);
  rig.RemoveThread(50, 51);
  rig.AddThread(50, "app", 51, "w", 0);
  rig.kernel.opens = 0;
  rig.collector.Discover();
  EXPECT_EQ(rig.kernel.opens, 2);
  EXPECT_EQ(rig.kernel.open_count(), 2);
}

TEST(Threads, AreSelectedByWholeNamesCmdlineAndPidfile) {
  Rig rig("no-pmu");
  rig.AddThread(50, "app", 51, "wk) S 1", 0);
  rig.AddThread(60, "app2", 61, "wk", 0);
  rig.dir.Write("proc/60/cmdline", std::string("app2\0--fast\0", 12));
  rig.dir.Write("app.pid", "50\n");
  rig.Configure(R"(targets:
  name: {threads: {process: app}, by: tid, bundles: page-faults}
  args: {threads: {cmdline: ".* --fast"}, bundles: page-faults}
  file: {threads: {pidfile: app.pid}, bundles: page-faults}
  none: {threads: {thread: w}, bundles: page-faults})");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Select("pmu_thread_minor_faults_total").size(), 3);
  EXPECT_TRUE(scrape.Has("pmu_thread_minor_faults_total",
                         {{"target", "name"}, {"thread", "wk) S 1"}, {"tid", "51"}}));
  EXPECT_TRUE(
      scrape.Has("pmu_thread_minor_faults_total", {{"target", "args"}, {"process", "app2"}}));
  EXPECT_TRUE(
      scrape.Has("pmu_thread_minor_faults_total", {{"target", "file"}, {"process", "app"}}));
  EXPECT_EQ(scrape.Status("none", "page-faults"), "no_match");
}

TEST(Threads, AnIdleOneIsNotStarved) {
  Rig rig("zen4");
  rig.AddThread(50, "app", 51, "asleep", -1);
  rig.Configure("targets: {t: {threads: {process: app}, bundles: inst-and-clock}}");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Status("t", "inst-and-clock"), "ok");
  EXPECT_EQ(scrape.Value("pmu_thread_cycles_total"), 0);
  EXPECT_FALSE(scrape.Has("pmu_thread_ipc"));
}

TEST(Threads, FallBackToUserModeWithoutAFalseZero) {
  Rig rig("skylake-sp");
  rig.kernel.access = FakeKernel::Access::kOwnUserMode;
  rig.AddBundle("both", "counters: {f: faults, switches: cs}\nmetrics: {x: f / switches}");
  rig.AddThread(50, "app", 51, "w", 0);
  rig.Configure(
      "targets: {t: {threads: {process: app}, bundles: [inst-and-clock, scheduler, both, "
      "packet-cost]}}");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Status("t", "inst-and-clock"), "user_only");
  EXPECT_EQ(scrape.Status("t", "both"), "user_only");
  EXPECT_EQ(scrape.Status("t", "scheduler"), "permission");
  EXPECT_TRUE(scrape.Has("pmu_thread_ipc", {{"mode", "user"}}));
  EXPECT_TRUE(scrape.Has("pmu_thread_cpu_seconds_total", {{"mode", ""}}));
  EXPECT_FALSE(scrape.Has("pmu_thread_switches_total"));
  EXPECT_FALSE(scrape.Has("pmu_thread_x"));
}

TEST(Threads, OfAnotherPidNamespaceAreRefused) {
  Rig rig("no-pmu");
  rig.AddThread(50, "app", 51, "w", 0);
  rig.dir.Write("proc/self/status", absl::StrCat("NSpid:\t4242\t", ::getpid(), "\n"));
  rig.Configure(kFaultsOfApp);
  EXPECT_EQ(rig.After(1).Status("t", "page-faults"), "permission");
  EXPECT_THAT(rig.Message("t", "page-faults"), HasSubstr("hostPID"));
  EXPECT_EQ(rig.kernel.open_count(), 0);
}

TEST(Threads, AreHeldToTheTargetsLimits) {
  Rig rig("no-pmu");
  for (int tid = 51; tid < 61; ++tid) rig.AddThread(50, "app", tid, absl::StrCat("w", tid), 0);
  rig.Configure(R"(targets:
  few: {threads: {process: app}, max_instances: 3, bundles: page-faults}
  small: {threads: {process: app}, max_series: 14, bundles: page-faults})");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Select("pmu_thread_minor_faults_total", {{"target", "few"}}).size(), 3);
  EXPECT_EQ(scrape.Select("pmu_thread_minor_faults_total", {{"target", "small"}}).size(), 2);
  EXPECT_THAT(rig.Message("few", "page-faults"),
              testing::AllOf(HasSubstr("7 of 10"), HasSubstr("max_instances: 3")));
}

TEST(Threads, ANewOneIsFoundAtOnceAmongThousandsThatDoNotMatch) {
  Rig rig("no-pmu");
  for (int tid = 1000; tid < 4000; ++tid) rig.AddThread(tid / 100 * 100, "app", tid, "other", -1);
  rig.Configure("targets: {t: {threads: {thread: new}, bundles: page-faults}}");
  for (int i = 0; i < 3; ++i) {
    rig.AddThread(1000 + 700 * i, "app", 5000 + i, "new", 0);
    rig.collector.Discover();
    EXPECT_EQ(rig.kernel.open_count(), 2 * (i + 1));
  }
}

TEST(Threads, AmongOverAThousandAreEachReadAgainWithinThreeRounds) {
  Rig rig("no-pmu");
  for (int tid = 1000; tid < 2200; ++tid) rig.AddThread(1000, "app", tid, "old", -1);
  rig.Configure("linger: 0s\n" + std::string(kFaultsOfApp));
  for (int tid = 1000; tid < 2200; ++tid) rig.AddThread(1000, "app", tid, "new", -1);
  rig.collector.Discover();
  EXPECT_EQ(rig.After(0).Select("pmu_thread_minor_faults_total").size(), 2);
  for (int round = 1; round < 3; ++round) rig.collector.Discover();
  EXPECT_FALSE(rig.After(1).Has("pmu_thread_minor_faults_total", {{"thread", "old"}}));
}

TEST(TaskCache, LooksAtEachOldTaskAgainInTurn) {
  TaskCache rejects;
  std::map<int, int> looks;
  for (int scan = 0; scan < 17; ++scan) {
    rejects.BeginScan();
    for (int id = 1; id <= 4000; ++id) {
      if (!rejects.IsDue({id, 1})) continue;
      ++looks[id];
      rejects.Add({id, 1});
    }
  }
  for (const auto& [id, count] : looks) ASSERT_EQ(count, 2) << id;
}

TEST(Threads, ThatTakeANewNameKeepTheirGroupsSoThatNothingFallsBetween) {
  Rig rig("no-pmu");
  rig.AddThread(50, "app", 51, "new", 0);
  rig.Configure(kFaultsOfApp);
  rig.kernel.Sleep(std::chrono::seconds(1));
  rig.AddThread(50, "app", 51, "worker", 0);
  rig.kernel.opens = 0;
  rig.collector.Discover();
  EXPECT_EQ(rig.kernel.opens, 0);
  EXPECT_EQ(rig.After(2).Sum("pmu_thread_minor_faults_total"), 3000);
}

TEST(Threads, ANameCutInsideACharacterIsStillMatched) {
  Rig rig("zen4");
  rig.AddThread(50, "app", 51, "wk-\xe2\x82", 1);
  rig.Configure("targets: {t: {threads: {thread: 'wk-.*'}, bundles: scheduler}}");
  EXPECT_EQ(rig.After(1).Status("t", "scheduler"), "ok");
}

// Opening a pipe that has no writer waits, as reading a process's memory can.
TEST(HungCommandLine, HoldsUpNoOtherProcessAndIsMissing) {
  Rig rig("no-pmu");
  for (const int pid : {50, 60}) rig.AddThread(pid, "app", pid + 1, absl::StrCat("w", pid), 0);
  const std::string hung = rig.dir / "proc/50/cmdline";
  std::filesystem::remove(hung);
  ASSERT_EQ(::mkfifo(hung.c_str(), 0600), 0);
  rig.dir.Write("proc/60/cmdline", "app --fast");
  rig.Configure(
      "targets: {t: {threads: {cmdline: '.*--fast', thread: 'w.*'}, bundles: page-faults}}");
  const Scrape scrape = rig.AfterRounds(2);
  EXPECT_EQ(scrape.Value("pmu_thread_minor_faults_total", {{"thread", "w60"}}), 4000);
  EXPECT_EQ(scrape.Value("pmu_bundle_instances", {{"state", "missing"}}), 1);
  EXPECT_EQ(scrape.Value("pmu_bundle_problem", {{"cause", "process_hangs"}}), 1);
  EXPECT_TRUE(pmu::UniqueFd(::open(hung.c_str(), O_WRONLY | O_NONBLOCK)));
}

}  // namespace
}  // namespace exporter
