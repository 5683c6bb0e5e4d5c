#include <gmock/gmock.h>

#include "pmu/base/unique_fd.h"
#include "tests/guest/guest.h"
#include "tests/support/interrupts.h"
#include "tests/support/subject.h"

// How groups share the counters under the real kernel's rotation.
namespace testing_support {
namespace {

constexpr const char* kQuickRounds =
    "linger: 3s\nmin_interval: 0s\ndiscovery_interval: 100ms\ntargets:\n";

// The least share of 12 s for which the other groups must count. They lose one turn of 4 ms if the
// kernel rotates just as the daemon looks for free counters. They would lose about 55 ms each time
// that it opened the starved group again, which these tests are meant to catch.
constexpr double kUndisturbedShare = 0.999;

double ShareOfTime(const Scrape& before, const Scrape& after, const std::string& scope,
                   const LabelMap& labels) {
  const auto increase = [&](const char* time) {
    const std::string name = absl::StrCat("pmu_", scope, "_", time, "_seconds_total");
    return after.Value(name, labels) - (before.Has(name, labels) ? before.Value(name, labels) : 0);
  };
  return increase("running") / increase("enabled");
}

TEST(Rotation, AGroupThatCanNeverRunCostsTheOthersNothingAndReturnsWhenItCan) {
  std::vector<pmu::UniqueFd> pinned = PinCounters(LastCpu(), 1);
  Daemon daemon;
  daemon.AddBundle("full", CopiesOfInstructions("p", kFreeCounters, 10));
  daemon.Start(
      absl::StrCat(kQuickRounds, "  t: {cpus: ", LastCpu(), ", bundles: [inst-and-clock, full]}"));
  ::sleep(12);
  const Scrape scrape = daemon.Metrics();
  EXPECT_EQ(scrape.Status("t", "full"), "not_scheduled");
  const double share = ShareOfTime(Scrape(), scrape, "cpu", {{"bundle", "inst-and-clock"}});
  std::cout << "running over enabled beside a group that never runs: " << share << "\n";
  EXPECT_GT(share, kUndisturbedShare);
  pinned.clear();
  daemon.AwaitStatus("t", "full", "ok");
}

TEST(Rotation, AGroupThatIsStarvedLaterOnOneCpuIsClosedThere) {
  Daemon daemon;
  daemon.AddBundle("full", CopiesOfInstructions("p", kFreeCounters, 10));
  daemon.Start(std::string(kQuickRounds) + "  t: {cpus: all, bundles: [inst-and-clock, full]}");
  const int descriptors = daemon.PerfDescriptors();
  std::vector<pmu::UniqueFd> pinned = PinCounters(LastCpu(), 1);
  const auto is_closed = [&] { return daemon.PerfDescriptors() == descriptors - kFreeCounters; };
  // The status alone is too early a sign. A group that has never run shows as missing at once, but
  // is closed only after a scrape has seen it wait for 250 ms.
  daemon.Await(
      [&](const Scrape& now) { return now.Status("t", "full") == "partial" && is_closed(); });
  ::sleep(3);
  const Scrape before = daemon.Metrics();
  ::sleep(12);
  EXPECT_GT(
      ShareOfTime(before, daemon.Metrics(), "cpu", {{"bundle", "inst-and-clock"}, {"cpu", "1"}}),
      kUndisturbedShare);
  EXPECT_TRUE(Eventually(is_closed));
  pinned.clear();
  daemon.AwaitStatus("t", "full", "ok");
}

// Of three groups, one is still waiting even if the kernel rotates while the thread runs.
TEST(Rotation, AThreadThatHasHardlyRunIsSaidToAwaitItsFirstTurn) {
  Worker loop("loop", LastCpu());
  Daemon daemon;
  daemon.AddBundle("p", CopiesOfInstructions("p", 4, 10));
  daemon.AddBundle("q", CopiesOfInstructions("q", 4, 20));
  daemon.AddBundle("r", CopiesOfInstructions("r", 4, 30));
  daemon.Start(
      "min_interval: 0s\ndiscovery_interval: 1h\ntargets: {t: {threads: {thread: loop}, bundles: "
      "[p, q, r]}}");
  loop.Do([] {});
  EXPECT_LT(daemon.Metrics().Sum("pmu_bundle_up"), 3);
  daemon.AwaitLog("waiting for its first turn");
  loop.Do([] { Spin(20'000'000); });
  EXPECT_EQ(daemon.Metrics().Sum("pmu_bundle_up"), 3);
}

TEST(Rotation, ASplitBundleCountsAllOfTenEvents) {
  Worker loop("loop", LastCpu());
  Daemon daemon;
  daemon.AddBundle("ten", CopiesOfInstructions("p", 10, 10) +
                              "split: true\nmetrics: {near: p1 / p0, far: p9 / p0}\n");
  daemon.Start(
      "min_interval: 0s\ndiscovery_interval: 1h\ntargets: {t: {threads: {thread: loop}, bundles: "
      "ten}}");
  loop.Do([] { Spin(200'000'000); });
  const Scrape scrape = daemon.Metrics();
  for (int i = 0; i < 10; ++i)
    EXPECT_NEAR(scrape.Value(absl::StrCat("pmu_thread_p", i, "_total")), 400e6, 20e6);
  EXPECT_NEAR(scrape.Value("pmu_thread_far"), 1, 0.001);
  EXPECT_NEAR(ShareOfTime(Scrape(), scrape, "thread", {}), 0.5, 0.05);
}

TEST(Rotation, ASplitBundleCountsARegion) {
  Daemon daemon;
  daemon.AddBundle("eight", CopiesOfInstructions("p", 8, 10) + "split: true\n");
  daemon.Start("min_interval: 0s\ndiscovery_interval: 1h\n" + RegionsOf("eight"));
  const Subject subject(daemon, "loops");
  const Scrape scrape = daemon.Metrics();
  for (const char* name : {"pmu_region_p0_total", "pmu_region_p7_total"})
    EXPECT_NEAR(scrape.Value(name, {{"code_region", "heavy"}}) / 6400, 20'000, 1000);
}

}  // namespace
}  // namespace testing_support
