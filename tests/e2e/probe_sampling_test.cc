#include <gmock/gmock.h>

#include "tests/support/subject.h"

namespace testing_support {
namespace {

using testing::HasSubstr;

double OfRegion(const Scrape& scrape, const std::string& region, const std::string& metric) {
  return scrape.Value("pmu_region_" + metric + "_total", {{"code_region", region}});
}

double ShareRead(const Scrape& scrape, const std::string& region) {
  const LabelMap labels = {{"code_region", region}, {"bundle", "page-faults"}};
  return scrape.Value("pmu_region_running_seconds_total", labels) /
         scrape.Value("pmu_region_enabled_seconds_total", labels);
}

TEST(SampledRegions, KeepCallsAndPacketsExactAndNestedCountsApart) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(kEager + RegionsOf("page-faults", "process: '.*'", "max_overhead: 99%"));
  const Subject subject(daemon, "sampled");
  const Scrape scrape = AwaitRegions(daemon, 4);
  EXPECT_EQ(scrape.Status("r", "page-faults"), "ok");
  EXPECT_EQ(scrape.Value("pmu_probe_max_overhead_ratio"), 0.99);
  for (const auto& [region, calls, packets] :
       {std::tuple{"outer", 40'000, 20'000}, {"inner", 40'000, 120'000}, {"rare", 10, 10}}) {
    EXPECT_EQ(OfRegion(scrape, region, "calls"), calls);
    EXPECT_EQ(OfRegion(scrape, region, "packets"), packets);
  }
  if (ProgramsHaveAsan()) return;  // It takes page faults of its own.
  EXPECT_NEAR(OfRegion(scrape, "outer", "minor_faults"), 80'000, 800);
  // Some thousand samples, of which a tenth have the faults, leave an error of about 5%.
  EXPECT_NEAR(OfRegion(scrape, "inner", "minor_faults"), 40'000, 12'000);
  EXPECT_EQ(OfRegion(scrape, "rare", "minor_faults"), 55);
  EXPECT_EQ(OfRegion(scrape, "empty", "minor_faults"), 0);
}

TEST(SampledRegions, ShowTheirShareAsRunningTimeAndFollowAReload) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(kEager + RegionsOf("page-faults"));
  const Subject subject(daemon, "busy");
  daemon.AwaitSeries("pmu_region_running_seconds_total");
  EXPECT_EQ(ShareRead(daemon.Metrics(), "spin"), 1);
  daemon.WriteConfig(kEager + RegionsOf("page-faults", "process: '.*'", "max_overhead: 0.1%"));
  ASSERT_TRUE(daemon.Reload());
  const Scrape before = daemon.Metrics();
  const Scrape after =
      daemon.Await([](const Scrape& scrape) { return ShareRead(scrape, "spin") < 0.3; });
  after.ExpectNoFallSince(before);
  EXPECT_EQ(after.Status("r", "page-faults"), "ok");
}

TEST(SampledRegions, AreReadAgainSoonAfterTheyHaveBecomeRare) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(kEager + RegionsOf("page-faults", "process: '.*'", "max_overhead: 2%"));
  const Subject subject(daemon, "busy-then-rare");
  const Scrape scrape = AwaitRegions(daemon, 1);
  EXPECT_EQ(OfRegion(scrape, "work", "calls"), 3'000'010);
  // The ten calls are sampled among themselves, and the last gap may be over or under way.
  EXPECT_THAT(OfRegion(scrape, "work", "minor_faults"),
              testing::AllOf(testing::Ge(10), testing::Le(200)));
}

TEST(SampledRegions, AreRightOrWithheldIfTheirTimeLiesInAFewLongCalls) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(kEager + RegionsOf("packet-cost", "process: '.*'", "max_overhead: 1%"));
  const Subject subject(daemon, "long-calls");
  const Scrape scrape = AwaitRegions(daemon, 3);
  EXPECT_EQ(scrape.Status("r", "packet-cost"), "partial");
  EXPECT_TRUE(scrape.Has("pmu_bundle_problem", {{"cause", "impossible"}}));
  for (const char* region : {"alone", "inner"}) {
    EXPECT_EQ(OfRegion(scrape, region, "calls"), 3003);
    // The long calls take 0.3 s.
    const double time = scrape.Sum("pmu_region_cpu_seconds_total", {{"code_region", region}});
    EXPECT_THAT(time, testing::AnyOf(0, testing::Gt(0.2))) << region;
  }
  EXPECT_GT(OfRegion(scrape, "outer", "cpu_seconds"), 0);
}

TEST(SampledRegions, KeepTheirFiguresIfTheySleepOrTheLongWorkLiesOutside) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(kEager + RegionsOf("packet-cost", "process: '.*'", ""));
  const Subject subject(daemon, "long-pauses");
  const Scrape scrape = AwaitRegions(daemon, 1);
  EXPECT_EQ(scrape.Status("r", "packet-cost"), "ok");
  EXPECT_GT(OfRegion(scrape, "steady", "cpu_seconds"), 0);
}

TEST(ShortRegions, HaveNoFigureAndAReasonWithAndWithoutSampling) {
  SKIP_UNLESS_ROOT();
  for (const char* keys : {kEveryCall, "max_overhead: 99%"}) {
    Daemon daemon;
    daemon.Start(kEager + RegionsOf("page-faults, packet-cost", "process: '.*'", keys));
    const Subject subject(daemon, "sampled");
    const Scrape scrape = AwaitRegions(daemon, 4);
    const LabelMap empty = {{"code_region", "empty"}};
    EXPECT_FALSE(scrape.Has("pmu_region_cpu_seconds_total", empty)) << keys;
    EXPECT_FALSE(scrape.Has("pmu_region_cpu_seconds_per_packet", empty));
    EXPECT_EQ(OfRegion(scrape, "empty", "calls"), 40'000);
    EXPECT_TRUE(scrape.Has("pmu_region_minor_faults_total", empty));
    EXPECT_TRUE(scrape.Has("pmu_region_cpu_seconds_per_packet", {{"code_region", "inner"}}));
    EXPECT_EQ(scrape.Status("r", "packet-cost"), "partial");
    EXPECT_EQ(
        scrape.Value("pmu_bundle_instances", {{"bundle", "packet-cost"}, {"state", "missing"}}), 0);
    EXPECT_THAT(daemon.Command({"show", "active-bundle"}).out, HasSubstr("\"empty\" is too short"));
    EXPECT_THAT(daemon.Command({"show", "statistics"}).out, HasSubstr(": The region is too short"));
  }
}

TEST(SampledRegions, AreTheDaemonsDefaultAndAPollerIsChargedNoMoreThanItsTime) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(kEager + RegionsOf("packet-cost", "process: '.*'", ""));
  const auto start = std::chrono::steady_clock::now();
  const Subject subject(daemon, "poller");
  const Scrape scrape = AwaitRegions(daemon, 1);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  EXPECT_EQ(scrape.Value("pmu_probe_max_overhead_ratio"), 0.02);
  EXPECT_LT(scrape.Sum("pmu_region_cpu_seconds_total"), 1.05 * elapsed.count());
  EXPECT_TRUE(scrape.Sum("pmu_region_cpu_seconds_total") > 0.1 ||
              scrape.Status("r", "packet-cost") == "partial");
}

}  // namespace
}  // namespace testing_support
