#include <gmock/gmock.h>

#include "tests/support/rig.h"

// The CPU time of threads and cgroups that end between two rounds of discovery.
namespace exporter {
namespace {

using testing_support::Rig;
using testing_support::Scrape;

// A process whose main thread sleeps, and whose thread "w" runs all the time.
class EndedThreads : public testing::Test {
 protected:
  void Start(const std::string& bundles, const std::string& selector = "pid: 50") {
    rig.AddThread(50, "app", 50, "app", -1);
    rig.SetCpuShare(50, 50, 0);
    rig.AddThread(50, "app", 51, "w", 0);
    rig.SetCpuShare(50, 51, 0);
    Work(1);
    rig.Configure(absl::StrCat("min_interval: 0s\ntargets: {t: {threads: {", selector,
                               "}, bundles: [", bundles, "]}}"));
  }

  // Meanwhile, threads that no round meets use `of_brief_threads` seconds.
  void Work(double seconds, double of_brief_threads = 0) {
    rig.kernel.Sleep(std::chrono::milliseconds(std::lround(1000 * seconds)));
    const bool is_running = rig.kernel.threads.contains(51);
    if (is_running) rig.SetCpuShare(50, 51, 1);
    used += (is_running ? seconds : 0) + of_brief_threads;
    rig.dir.Write("proc/50/stat", absl::StrCat("50 (app) S 1 1 1 0 -1 0 0 0 0 0 ",
                                               std::lround(100 * used), " 0 0 0 20 0 2 0 1 0\n"));
  }

  // The worker ends 1.5 s after a round, and half a second before the next.
  void EndWorker() {
    Work(2);
    rig.collector.Discover();
    Work(1.5);
    rig.RemoveThread(50, 51);
    Work(0.5);
  }

  double UncountedAfterRound() {
    rig.collector.Discover();
    scrape = rig.After(0);
    return scrape.Value("pmu_exporter_uncounted_seconds_total");
  }

  Rig rig{"no-pmu"};
  double used = 0;
  Scrape scrape{""};
};

TEST_F(EndedThreads, ThatNoRoundHasMetAreUncounted) {
  Start("page-faults");
  Work(2);
  EXPECT_EQ(UncountedAfterRound(), 0);
  EXPECT_EQ(scrape.Status("t", "page-faults"), "ok");
  Work(2, 1);
  EXPECT_NEAR(UncountedAfterRound(), 1, 0.03);
  EXPECT_EQ(scrape.Status("t", "page-faults"), "partial");
  EXPECT_TRUE(scrape.Has("pmu_bundle_problem", {{"cause", "ended_unread"}}));
}

TEST_F(EndedThreads, AreNoLossToATargetThatNamesOthers) {
  Start("page-faults, cpu-time", "thread: w");
  Work(2, 1);
  EXPECT_EQ(UncountedAfterRound(), 0);
}

TEST_F(EndedThreads, LoseNothingThatGroupsCount) {
  Start("page-faults");
  EndWorker();
  rig.After(0);  // It takes the groups' last counts before the round does.
  EXPECT_EQ(UncountedAfterRound(), 0);
  EXPECT_EQ(scrape.Status("t", "page-faults"), "ok");
}

TEST_F(EndedThreads, AreNotUncountedTwiceForBeingFoundLate) {
  Start("page-faults");
  rig.AddThread(50, "app", 52, "late", -1);
  rig.SetCpuShare(50, 52, 0);
  Work(2, 0.75);
  rig.SetCpuShare(50, 52, 0.75 / 2);
  EXPECT_NEAR(UncountedAfterRound(), 0.75, 0.03);
  EXPECT_FALSE(scrape.Has("pmu_bundle_problem", {{"cause", "ended_unread"}}));
}

TEST_F(EndedThreads, HaveALastStretchThatTheirProcessTells) {
  Start("cpu-time");
  EndWorker();
  EXPECT_NEAR(UncountedAfterRound(), 1.5, 0.03);
  EXPECT_NEAR(scrape.Sum("pmu_thread_used_seconds_total"), 2, 1e-6);
  EXPECT_EQ(scrape.Status("t", "cpu-time"), "partial");
}

TEST_F(EndedThreads, HaveALastStretchThatTheirGroupsTell) {
  Start("cpu-time, page-faults", "thread: w");
  EndWorker();
  EXPECT_NEAR(UncountedAfterRound(), 1.5, 1e-6);
}

TEST_F(EndedThreads, HaveALastStretchThatBothTellOnlyOnce) {
  Start("cpu-time, page-faults");
  EndWorker();
  EXPECT_NEAR(UncountedAfterRound(), 1.5, 0.03);
}

TEST_F(EndedThreads, AreOtherwiseTakenToKeepTheirPaceForHalfARound) {
  Start("cpu-time", "thread: w");
  EndWorker();
  EXPECT_NEAR(UncountedAfterRound(), 1, 1e-6);
}

TEST(RemovedCgroups, HaveALastStretchUnlessTheyWereIdle) {
  Rig rig("no-pmu");
  rig.dir.Write("sys/fs/cgroup/cgroup.procs", "");
  for (const std::string name : {"busy", "idle"}) {
    rig.dir.Write("sys/fs/cgroup/" + name + "/cgroup.procs", "");
    rig.dir.Write("sys/fs/cgroup/" + name + "/cpu.stat", "usage_usec 0\n");
  }
  rig.Configure("min_interval: 0s\ntargets: {t: {cgroups: '*', bundles: cpu-time}}");
  rig.dir.Write("sys/fs/cgroup/busy/cpu.stat", "usage_usec 3000000\n");
  rig.After(2);
  for (const auto& [name, uncounted] : {std::pair{"idle", 0.0}, {"busy", 1.5}}) {
    std::filesystem::remove_all(rig.dir / absl::StrCat("sys/fs/cgroup/", name));
    if (uncounted > 0) rig.kernel.Sleep(std::chrono::seconds(2));
    rig.collector.Discover();
    EXPECT_NEAR(rig.After(0).Value("pmu_exporter_uncounted_seconds_total"), uncounted, 1e-6);
  }
}

}  // namespace
}  // namespace exporter
