#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "absl/strings/str_cat.h"
#include "tests/support/rig.h"

// Series that end, work that goes uncounted for a while, and targets that compete for descriptors.
namespace exporter {
namespace {

using std::chrono::seconds;
using testing::HasSubstr;
using testing_support::Rig;
using testing_support::Scrape;

constexpr const char* kThreadFaults = "pmu_thread_minor_faults_total";

std::string AppThreads(const std::string& more = "") {
  return absl::StrCat("targets: {t: {threads: {process: app}, bundles: page-faults", more, "}}");
}

// A thread of the process app that runs for a second between two rounds of discovery.
void RunBriefly(Rig& rig, int tid, const std::string& name) {
  rig.AddThread(50, "app", tid, name, 0);
  rig.collector.Discover();
  rig.kernel.Sleep(seconds(1));
  rig.RemoveThread(50, tid);
  rig.collector.Discover();
}

TEST(Linger, KeepsCountersButNoGaugesAndCarriesOnWhenANamesakeReturns) {
  Rig rig("no-pmu");
  rig.Configure("linger: 10s\n" + AppThreads());
  RunBriefly(rig, 51, "pool");
  Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Value(kThreadFaults), 1000);
  EXPECT_EQ(scrape.Value("pmu_thread_enabled_seconds_total"), 1);
  EXPECT_FALSE(scrape.Has("pmu_thread_minor_faults_per_second"));
  EXPECT_EQ(scrape.Status("t", "page-faults"), "no_match");
  EXPECT_EQ(rig.kernel.open_count(), 0);

  rig.AddThread(50, "app", 52, "pool", 0);
  rig.collector.Discover();
  scrape = rig.After(20);
  EXPECT_EQ(scrape.Value(kThreadFaults), 21'000);
  EXPECT_EQ(scrape.Value("pmu_thread_minor_faults_per_second"), 1000);
  rig.RemoveThread(50, 52);
  rig.collector.Discover();
  EXPECT_TRUE(rig.After(9).Has(kThreadFaults));
  EXPECT_FALSE(rig.After(1).Has(kThreadFaults));
}

TEST(Linger, OfZeroEndsASeriesWithItsLastInstance) {
  Rig rig("no-pmu");
  rig.Configure("linger: 0s\n" + AppThreads());
  RunBriefly(rig, 51, "pool");
  EXPECT_FALSE(rig.After(0).Has(kThreadFaults));
}

TEST(Linger, OutlastsAReloadAndAStopButShowsOnlyWhatIsCounted) {
  Rig rig("no-pmu");
  rig.Configure(AppThreads());
  RunBriefly(rig, 51, "pool");
  rig.Configure("targets: {t: {threads: {process: app}, bundles: [scheduler, page-faults]}}");
  Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Value(kThreadFaults), 1000);
  EXPECT_FALSE(scrape.Has("pmu_thread_context_switches_total"));
  ASSERT_TRUE(rig.collector.SetStopped({}, true).ok());
  EXPECT_FALSE(rig.After(1).Has(kThreadFaults));
  ASSERT_TRUE(rig.collector.SetStopped({}, false).ok());
  EXPECT_EQ(rig.After(1).Value(kThreadFaults), 1000);
}

TEST(Linger, GivesWayUnderMaxSeriesOldestFirstAndSaysIfCountsWereLost) {
  Rig rig("no-pmu");
  rig.Configure(AppThreads(", max_series: 14"));  // That is two threads' worth.
  RunBriefly(rig, 51, "oldest");
  RunBriefly(rig, 52, "older");
  rig.After(1);
  rig.AddThread(50, "app", 53, "live", 0);
  rig.collector.Discover();
  Scrape scrape = rig.After(1);
  EXPECT_FALSE(scrape.Has(kThreadFaults, {{"thread", "oldest"}}));
  EXPECT_EQ(scrape.Select(kThreadFaults).size(), 2);
  EXPECT_EQ(scrape.Status("t", "page-faults"), "ok");
  RunBriefly(rig, 54, "unread");
  RunBriefly(rig, 55, "next");
  EXPECT_EQ(rig.After(1).Status("t", "page-faults"), "partial");
  EXPECT_THAT(rig.Message("t", "page-faults"), HasSubstr("max_series"));
}

TEST(Linger, ThatRunsOutBeforeAScrapeIsAGap) {
  Rig rig("no-pmu");
  rig.AddThread(50, "app", 51, "stays", 0);
  rig.AddThread(50, "app", 52, "ends", 0);
  rig.Configure("linger: 5s\n" + AppThreads());
  rig.After(1);
  rig.RemoveThread(50, 52);
  rig.collector.Discover();
  EXPECT_EQ(rig.After(6).Status("t", "page-faults"), "partial");
  EXPECT_THAT(rig.Message("t", "page-faults"), HasSubstr("linger"));
}

TEST(Gaps, ASeriesThatNoScrapeEverSawIsOneEvenIfACommandDid) {
  for (const bool is_shown : {false, true}) {
    Rig rig("no-pmu");
    rig.AddThread(50, "app", 51, "stays", 0);
    rig.Configure("linger: 5s\n" + AppThreads());
    rig.After(1);
    RunBriefly(rig, 52, "brief");
    if (is_shown) rig.collector.Read(exporter::TimeRange::kSinceReset);
    EXPECT_EQ(rig.After(6).Value("pmu_exporter_gaps_total"), 1) << is_shown;
  }
}

TEST(Gaps, ALimitThatCameAndWentBetweenScrapesShowsForAWhileAndIsCounted) {
  Rig rig("no-pmu");
  rig.AddThread(50, "app", 51, "pool", 0);
  rig.Configure(AppThreads(", max_instances: 1"));
  EXPECT_EQ(rig.After(1).Value("pmu_exporter_gaps_total"), 0);
  RunBriefly(rig, 52, "pool");
  EXPECT_EQ(rig.After(30).Status("t", "page-faults"), "partial");
  EXPECT_THAT(rig.Message("t", "page-faults"), HasSubstr("max_instances: 1"));
  EXPECT_EQ(rig.After(1).Status("t", "page-faults"), "partial");
  EXPECT_EQ(rig.StatusAfterGaps("page-faults"), "ok");
  const Scrape later = rig.After(1);
  EXPECT_EQ(later.Value("pmu_exporter_gaps_total"), 1);
}

TEST(Gaps, ALimitThatAScrapeHasSeenIsOverWhenThereIsRoom) {
  Rig rig("no-pmu");
  for (const int tid : {51, 52, 53}) rig.AddThread(50, "app", tid, "pool", 0);
  rig.Configure(AppThreads(", max_instances: 2"));
  Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Value("pmu_bundle_instances", {{"state", "counting"}}), 2);
  EXPECT_EQ(scrape.Value("pmu_bundle_instances", {{"state", "missing"}}), 1);
  rig.RemoveThread(50, 51);
  rig.collector.Discover();
  scrape = rig.After(1);
  EXPECT_EQ(scrape.Value("pmu_bundle_instances", {{"state", "missing"}}), 0);
  EXPECT_EQ(scrape.Value("pmu_exporter_gaps_total"), 1);
  EXPECT_EQ(rig.StatusAfterGaps("page-faults"), "ok");
}

TEST(Gaps, ACpuThatWasAwayBetweenTwoScrapesIsOne) {
  Rig rig("skylake-sp");
  rig.Configure("targets: {t: {cpus: all, bundles: scheduler}}");
  rig.After(1);
  for (const bool is_online : {false, true}) {
    rig.kernel.Sleep(seconds(1));
    rig.SetOnline(1, is_online);
    rig.collector.Discover();
  }
  EXPECT_EQ(rig.After(1).Status("t", "scheduler"), "partial");
  EXPECT_EQ(rig.StatusAfterGaps("scheduler"), "ok");
}

TEST(Descriptors, OfAGreedyTargetGoToASmallOneThatAReloadAddsAndComeBack) {
  Rig rig("skylake-sp", 40);
  for (int tid = 51; tid < 81; ++tid) rig.AddThread(50, "app", tid, "pool", 0);
  const std::string greedy = "targets:\n  t: {threads: {process: app}, bundles: page-faults}\n";
  const auto counting = [&](const char* target) {
    return rig.After(1).Value("pmu_bundle_instances", {{"target", target}, {"state", "counting"}});
  };
  rig.Configure(greedy);
  EXPECT_EQ(counting("t"), 20);
  rig.Configure(greedy + "  small: {cpus: all, bundles: scheduler}");
  EXPECT_EQ(rig.After(1).Status("small", "scheduler"), "ok");
  EXPECT_EQ(counting("t"), 16);
  rig.Configure(greedy);
  EXPECT_EQ(counting("t"), 20);
}

TEST(Descriptors, AreSharedSoThatNoneGetsLessThanAnotherWhoWantsMore) {
  std::mt19937 random(12);
  for (int round = 0; round < 2000; ++round) {
    std::vector<std::size_t> wants(1 + random() % 6);
    for (std::size_t& want : wants) want = random() % (1U << random() % 10);
    const std::size_t total = random() % 400;
    const std::vector<std::size_t> shares = pmu::ShareFairly(total, wants);
    ASSERT_EQ(std::reduce(shares.begin(), shares.end()),
              std::min(total, std::reduce(wants.begin(), wants.end())));
    const std::size_t largest = *std::max_element(shares.begin(), shares.end());
    for (std::size_t i = 0; i < wants.size(); ++i) {
      ASSERT_LE(shares[i], wants[i]);
      ASSERT_TRUE(shares[i] == wants[i] || shares[i] + 1 >= largest) << round;
    }
  }
}

// While another thread execs, /proc shows the main one as a zombie.
TEST(AnExec, ThatLastsForSeveralRoundsIsStillOneGap) {
  Rig rig("no-pmu");
  rig.AddThread(50, "app", 50, "app", 0);
  const auto set_state = [&](const char* state) {
    rig.dir.Write("proc/50/stat", absl::StrCat("50 (app) ", state,
                                               " 1 1 1 0 -1 0 99 0 0 0 0 0 0 0 20 0 1 0 7 0\n"));
  };
  set_state("S");
  rig.Configure("targets: {t: {threads: {process: app}, bundles: page-faults}}");
  for (const char* state : {"Z", "Z", "Z", "S", "S"}) {
    set_state(state);
    rig.kernel.Sleep(std::chrono::milliseconds(10));
    rig.collector.Discover();
  }
  EXPECT_EQ(rig.After(1).Value("pmu_exporter_gaps_total"), 1);
}

// The process has the name of the thread that execs for a moment. Its `stat` waits for the new one.
TEST(AnExec, BetweenTheReadsOfAProcessAndItsMainThreadGivesNoMixedLabels) {
  Rig rig("no-pmu");
  rig.AddThread(50, "app", 50, "app", 0);
  rig.Configure("targets: {t: {threads: {pid: 50}, bundles: page-faults}}");
  for (const char* name : {"helper\n", "app\n"}) {
    rig.dir.Write("proc/50/comm", name);
    rig.collector.Discover();
    EXPECT_EQ(rig.After(1).Select("pmu_thread_minor_faults_total").size(), 1) << name;
  }
  rig.AddThread(50, "renamed", 50, "renamed", 0);
  rig.collector.Discover();
  EXPECT_EQ(rig.After(1).Select("pmu_thread_minor_faults_total", {{"process", "renamed"}}).size(),
            1);
}

}  // namespace
}  // namespace exporter
