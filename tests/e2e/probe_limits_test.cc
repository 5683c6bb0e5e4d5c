#include <gmock/gmock.h>
#include <sys/resource.h>

#include <filesystem>
#include <list>

#include "tests/support/actor.h"
#include "tests/support/subject.h"

// Whatever keeps a region's calls from being counted shows in the status, and passes with its
// cause.
namespace testing_support {
namespace {

using testing::HasSubstr;

class RegionLosses : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS_ROOT();
    daemon.Start(kBriefGaps + (kEager + RegionsOf("page-faults")));
  }

  void AwaitStatus(const std::string& status, const std::string& message) const {
    std::string shown;
    EXPECT_TRUE(Eventually(
        [&] {
          shown = daemon.Command({"show", "statistics"}).out;
          return shown.find(": " + status + ": ") != std::string::npos &&
                 shown.find(message) != std::string::npos;
        },
        120))
        << shown;
  }

  double Calls(const std::string& region) const {
    return daemon.Metrics().Sum("pmu_region_calls_total", {{"code_region", region}});
  }

  void CallUntilCounted(const Actor& actor, int thread, const std::string& region) const {
    const double before = Calls(region);
    EXPECT_TRUE(Eventually([&] { return actor.Call(thread, region), Calls(region) > before; }));
  }

  static void DoNotWait() { ::unsetenv("PMU_PROBE_WAIT_MS"); }

  Daemon daemon;
};

TEST_F(RegionLosses, ThreadsThatEndTooSoonAreAGapThatPasses) {
  const Actor steady(daemon);
  CallUntilCounted(steady, 0, "steady");
  EXPECT_EQ(daemon.Metrics().Status("r", "page-faults"), "ok");
  const Subject brief(daemon, "brief", Subject::Start::kAtOnce);
  AwaitStatus("partial", "PMU_PROBE_WAIT_MS");
  EXPECT_GT(daemon.AwaitStatus("r", "page-faults", "ok").Value("pmu_exporter_gaps_total"), 0);
}

TEST_F(RegionLosses, ALateStartIsAGapOnlyInASeriesThatHasBeenPublished) {
  const Actor actor(daemon, DoNotWait);
  CallUntilCounted(actor, 0, "work");
  EXPECT_EQ(daemon.Metrics().Value("pmu_exporter_gaps_total"), 0);
  const Actor namesake(daemon, DoNotWait);
  namesake.Call(0, "work");
  AwaitStatus("partial", "before the exporter started counting it");
}

TEST_F(RegionLosses, AProcessPastTheLimitIsMissingUntilThereIsRoom) {
  const Actor first(daemon);
  CallUntilCounted(first, 0, "first");
  std::list<pmu::UniqueFd> crowd;
  for (int i = 0; i < 255; ++i)
    crowd.push_back(exporter::ConnectTo(daemon.dir / "probe.sock", SOCK_SEQPACKET).value());
  const Actor late(daemon, DoNotWait);
  AwaitStatus("partial", "256 processes");
  EXPECT_EQ(daemon.Metrics().Value("pmu_bundle_instances", {{"state", "missing"}}), 1);
  crowd.pop_back();
  CallUntilCounted(late, 0, "late");
  daemon.AwaitStatus("r", "page-faults", "ok");
}

TEST_F(RegionLosses, AProgramWithoutDescriptorsIsCountedOnceItHasSome) {
  const Actor actor(daemon, DoNotWait);
  rlimit before{};
  ::prlimit(actor.pid(), RLIMIT_NOFILE, nullptr, &before);
  const rlimit none{0, before.rlim_max};
  ASSERT_EQ(::prlimit(actor.pid(), RLIMIT_NOFILE, &none, nullptr), 0);
  actor.Call(0, "work");
  AwaitStatus("fd_limit", "limit on file descriptors");
  ASSERT_EQ(::prlimit(actor.pid(), RLIMIT_NOFILE, &before, nullptr), 0);
  CallUntilCounted(actor, 0, "work");
}

TEST_F(RegionLosses, PastTheProbesRegionsOrThreadsTheStatusSaysSo) {
  {
    const Subject regions(daemon, "many-regions");
    AwaitStatus("partial", "4095 regions");
  }
  const Subject threads(daemon, "many-threads", Subject::Start::kAtOnce);
  AwaitStatus("partial", "1024 threads");
}

TEST_F(RegionLosses, RecursionOfAnyDepthKeepsCallsAndPacketsWithTheirCost) {
  const Subject subject(daemon, "recursion");
  const Scrape scrape = AwaitRegions(daemon, 3);
  const auto total = [&](const char* what, const char* region) {
    return scrape.Value(absl::StrCat("pmu_region_", what, "_total"), {{"code_region", region}});
  };
  EXPECT_EQ(total("calls", "request"), 2);
  EXPECT_EQ(total("packets", "request"), 2);
  EXPECT_GE(total("minor_faults", "request"), 200);
  EXPECT_EQ(total("calls", "even"), (40 + 3000) / 2);
  EXPECT_EQ(total("packets", "odd"), (40 + 3000) / 2);
  AwaitStatus("partial", "1024 regions open");
}

TEST_F(RegionLosses, AProgramThatClosesTheProbesDescriptorsIsMissingWhileItLives) {
  const Actor steady(daemon);
  CallUntilCounted(steady, 0, "steady");
  {
    const Subject closer(daemon, "closes-later");
    AwaitStatus("partial", "closed its probe's file descriptors");
    EXPECT_EQ(Calls("work"), 1);
    ::usleep(3'500'000);  // Its probe has left by now, and a gap would have passed.
    daemon.Metrics();
    EXPECT_EQ(daemon.Metrics().Status("r", "page-faults"), "partial");
  }
  daemon.AwaitStatus("r", "page-faults", "ok");
}

TEST_F(RegionLosses, AProbeThatStopsBeforeItCountsAThreadIsMissingButOneThatIsUnloadedIsNot) {
  const Actor steady(daemon);
  CallUntilCounted(steady, 0, "steady");
  const Subject unloader(daemon, "unloads", Subject::Start::kOnceCounted, [] {});
  EXPECT_TRUE(Eventually([&] { return Calls("plugin") > 0; }));
  {
    const Subject closer(daemon, "closes-first", Subject::Start::kAtOnce);
    const Subject filterer(daemon, "filters-first", Subject::Start::kAtOnce);
    daemon.Await([](const Scrape& scrape) {
      return scrape.Value("pmu_bundle_instances", {{"state", "missing"}}) == 2;
    });
    AwaitStatus("partial", "its probe has stopped");
  }
  daemon.AwaitStatus("r", "page-faults", "ok");
}

TEST_F(RegionLosses, ACallInTheDestructorOfAThreadsKeyIsCounted) {
  const Subject subject(daemon, "destructor");
  EXPECT_TRUE(Eventually([&] { return Calls("farewell") == 2; }));
}

TEST_F(RegionLosses, AReloadKeepsTheCallThatIsOpenAndANewBundleIsNotDividedByIt) {
  const Actor actor(daemon);
  CallUntilCounted(actor, 0, "batch");
  const Scrape before = daemon.Metrics();
  for (const char* bundles : {"page-faults", "page-faults, packet-cost"}) {
    actor.Do("begin", 0, "batch");
    actor.Do("touch", 0, 1000);
    daemon.WriteConfig(kEager + RegionsOf(bundles));
    ASSERT_TRUE(daemon.Reload());
    actor.Do("finish", 0, "batch");
  }
  const Scrape after = daemon.Metrics();
  const auto rise = [&](const char* name) { return after.Value(name) - before.Value(name); };
  EXPECT_EQ(rise("pmu_region_calls_total"), 2);
  EXPECT_EQ(rise("pmu_region_packets_total"), 6);
  EXPECT_NEAR(rise("pmu_region_minor_faults_total"), 2000, 10);
  EXPECT_FALSE(after.Has("pmu_region_cpu_seconds_per_packet"));
  EXPECT_EQ(after.Value("pmu_exporter_gaps_total"), 0);
}

TEST_F(RegionLosses, RemovedSocketsAreMadeAgainAndConnectedProbesGoOn) {
  const Actor old(daemon);
  old.Do("begin", 0, "open");
  for (const char* name : {"probe.sock", "control.sock"}) {
    std::filesystem::remove(daemon.dir / name);
    EXPECT_TRUE(Eventually([&] { return std::filesystem::exists(daemon.dir / name); }));
  }
  const Actor fresh(daemon);
  CallUntilCounted(fresh, 0, "fresh");
  old.Do("finish", 0, "open");
  EXPECT_EQ(Calls("open"), 1);
  EXPECT_EQ(daemon.Command({"reload"}).status, 0);
}

TEST_F(RegionLosses, ASeriesThatLingersIsNotContinuedByAnotherUser) {
  daemon.WriteConfig(kEager + RegionsOf("page-faults"));
  ASSERT_TRUE(daemon.Reload());
  {
    const Subject of_root(daemon, "misuse", Subject::Start::kOnceCounted, [] {});
  }
  daemon.AwaitStatus("r", "page-faults", "no_match");
  EXPECT_EQ(Calls("deep"), 100);
  const Subject namesake(daemon, "misuse");
  daemon.Await([](const Scrape& s) { return s.Sum("pmu_bundle_up") == 1; });
  EXPECT_EQ(Calls("deep"), 100);
}

TEST_F(RegionLosses, OneUsersRegionsLeaveRoomForAnothers) {
  daemon.WriteConfig(
      kEager + RegionsOf("page-faults", "process: '.*'", "max_instances: 2, max_overhead: 100%"));
  ASSERT_TRUE(daemon.Reload());
  const Subject greedy(daemon, "recursion");
  AwaitStatus("partial", "max_instances: 2");
  const Actor of_root(daemon);
  CallUntilCounted(of_root, 0, "late");
}

TEST_F(RegionLosses, ASelectedProgramThatFiltersBeforeItsFirstRegionIsMissing) {
  daemon.WriteConfig(kEager + RegionsOf("page-faults", "process: 'actor|probe_subject'"));
  ASSERT_TRUE(daemon.Reload());
  const Actor steady(daemon);
  CallUntilCounted(steady, 0, "steady");
  const Subject filterer(daemon, "filters-at-once", Subject::Start::kAtOnce);
  AwaitStatus("partial", "has a seccomp filter, and its probe has not connected");
}

TEST_F(RegionLosses, ASandboxedProgramIsNoLossUnderASelectorThatTakesAnyProgram) {
  const Subject filterer(daemon, "filters-at-once", Subject::Start::kAtOnce);
  daemon.WriteConfig(kEager + RegionsOf("page-faults", "process: probe_subject") +
                     "  name: {regions: {process: '.*'}, bundles: page-faults}\n"
                     "  line: {regions: {cmdline: '(?P<all>.+)'}, bundles: page-faults}\n"
                     "  thread: {regions: {thread: worker}, bundles: page-faults}\n");
  ASSERT_TRUE(daemon.Reload());
  daemon.AwaitSeries("pmu_bundle_problem", {{"target", "r"}, {"cause", "probe_stopped"}});
  ::usleep(1'500'000);  // Each target looks once a second.
  EXPECT_EQ(daemon.Metrics().Sum("pmu_bundle_problem", {{"cause", "probe_stopped"}}), 1);
}

}  // namespace
}  // namespace testing_support
