// Scrapes that ask for some bundles or targets, as collect[] does.

#include <gmock/gmock.h>

#include <random>

#include "tests/support/rig.h"

namespace exporter {
namespace {

using testing_support::Rig;
using testing_support::Scrape;

class SelectedScrape : public testing::Test {
 protected:
  void Configure(const std::string& settings) {
    rig.AddBundle("hard", "counters: {c: cycles}\nmetrics: {c_rate: c / seconds}");
    rig.AddBundle("soft", "counters: {f: faults}\nmetrics: {f_rate: f / seconds}");
    rig.AddBundle("sharer", "counters: {s: cs}\nmetrics: {s_rate: s / seconds}");
    rig.Configure(
        settings +
        "targets: {a: {cpus: 0, bundles: [hard, soft, sharer]}, b: {cpus: 1, bundles: soft}}");
  }

  int ReadsOf(const Selection& selection) {
    const int before = rig.kernel.reads;
    rig.After(0, selection);
    return rig.kernel.reads - before;
  }

  Rig rig{"skylake-sp"};
};

TEST_F(SelectedScrape, ReadsOnlyTheGroupsThatItServes) {
  Configure("min_interval: 0s\n");
  for (const auto& [selection, groups] :
       std::vector<std::pair<Selection, int>>{{{}, 3},
                                              {{"hard"}, 1},
                                              {{"soft"}, 2},
                                              {{"sharer"}, 1},
                                              {{"a"}, 2},
                                              {{"b", "hard"}, 2}}) {
    rig.kernel.Sleep(std::chrono::milliseconds(10));
    EXPECT_EQ(ReadsOf(selection), groups) << testing::PrintToString(selection);
  }
}

TEST_F(SelectedScrape, SharesOnlyAReadingThatCoveredIt) {
  Configure("min_interval: 1s\n");
  rig.After(2, {"hard"});
  EXPECT_EQ(ReadsOf({"hard"}), 0);
  EXPECT_EQ(ReadsOf({"b"}), 1);
  EXPECT_GT(ReadsOf({}), 0);
  EXPECT_EQ(ReadsOf({"sharer"}), 0);
}

// Every event counts 1,000 a second.
TEST_F(SelectedScrape, InAnyOrderLeavesEachTotalAndRateExact) {
  Configure("min_interval: 0s\nwindow: 100ms\n");
  const std::vector<Selection> selections = {{}, {"hard"}, {"soft"}, {"sharer"}, {"a"}, {"b"}};
  std::mt19937 random(15);
  const Scrape first = rig.After(0.125);
  double elapsed = 0;
  for (int step = 0; step < 200; ++step) {
    const double seconds = 0.125 * static_cast<double>(1 + random() % 3);
    elapsed += seconds;
    const Scrape scrape = rig.After(seconds, selections[random() % selections.size()]);
    std::size_t checked = 0;
    for (const std::string name : {"pmu_cpu_c", "pmu_cpu_f", "pmu_cpu_s"}) {
      for (const Scrape::Sample& total : scrape.Select(name + "_total")) {
        ASSERT_EQ(total.value - first.Value(total.name, total.labels), 1000 * elapsed) << name;
        ASSERT_DOUBLE_EQ(scrape.Value(name + "_rate", total.labels), 1000) << name;
        ++checked;
      }
    }
    ASSERT_EQ(scrape.Sum("pmu_bundle_up"), checked);
  }
}

TEST(SelectedGap, IsToldForTheBundleThatNoScrapeGotInTime) {
  Rig rig("skylake-sp");
  rig.AddThread(50, "app", 51, "stays", 1);
  rig.AddThread(50, "app", 52, "ends", 1);
  rig.Configure(
      "linger: 5s\ntargets: {t: {threads: {process: app}, bundles: [scheduler, page-faults]}}");
  rig.After(1);
  rig.RemoveThread(50, 52);
  for (int second = 0; second < 8; ++second) {
    rig.collector.Discover();
    EXPECT_EQ(rig.After(1, {"scheduler"}).Status("t", "scheduler"), "ok") << second;
  }
  const Scrape late = rig.After(1, {"page-faults"});
  EXPECT_EQ(late.Status("t", "page-faults"), "partial");
  EXPECT_THAT(rig.Message("t", "page-faults"), testing::HasSubstr("Make linger longer"));
  EXPECT_EQ(late.Value("pmu_exporter_gaps_total"), 1);
  EXPECT_EQ(rig.After(5, {"page-faults"}).Status("t", "page-faults"), "ok");
}

}  // namespace
}  // namespace exporter
