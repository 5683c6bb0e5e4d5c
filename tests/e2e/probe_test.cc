#include <gmock/gmock.h>
#include <sys/resource.h>

#include "absl/strings/str_split.h"
#include "pmu/base/files.h"
#include "re2/re2.h"
#include "tests/support/subject.h"
#include "tests/support/workload.h"

namespace testing_support {
namespace {

TEST(Regions, OfTwoThreadsEachGetTheirOwnFiguresExactly) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(kEager + RegionsOf("page-faults, packet-cost"));
  const Subject subject(daemon, "faults");
  const Scrape scrape = AwaitRegions(daemon, 12);
  for (const auto& [thread, rounds] : {std::pair{"alpha", 10}, {"beta", 30}}) {
    for (const auto& [region, calls, packets, faults] :
         {std::tuple{"outer", 1, 32, 11}, {"inner", 2, 6, 40}, {"a \"part\"", 1, 1, 5}}) {
      const LabelMap labels = {
          {"process", "probe_subject"}, {"thread", thread}, {"code_region", region}};
      EXPECT_EQ(scrape.Value("pmu_region_calls_total", labels), rounds * calls);
      EXPECT_EQ(scrape.Value("pmu_region_packets_total", labels), rounds * packets);
      if (!ProgramsHaveAsan()) {
        EXPECT_EQ(scrape.Value("pmu_region_minor_faults_total", labels), rounds * faults) << region;
      }
      EXPECT_GE(scrape.Value("pmu_region_minor_faults_total", labels), rounds * faults);
      EXPECT_GT(scrape.Value("pmu_region_cpu_seconds_per_packet", labels), 0);
    }
  }
}

TEST(Regions, ThatAreMisusedCostOnlyTheirOwnFigures) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(kEager + RegionsOf("page-faults"));
  const Subject subject(daemon, "misuse");
  const Scrape scrape = AwaitRegions(daemon, 3);
  EXPECT_EQ(scrape.Value("pmu_region_calls_total", {{"code_region", "deep"}}), 100);
  EXPECT_EQ(scrape.Value("pmu_region_packets_total", {{"code_region", "sound"}}), 5);
  EXPECT_EQ(scrape.Value("pmu_region_calls_total", {{"code_region", "left open"}}), 0);
}

TEST(Regions, OfAForkedChildAreItsOwn) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(kEager + RegionsOf("page-faults"));
  const Subject subject(daemon, "forks");
  const Scrape scrape = daemon.Await([](const Scrape& s) {
    return s.Sum("pmu_region_calls_total", {{"process", "child"}}) == 7;
  });
  EXPECT_EQ(scrape.Value("pmu_region_calls_total", {{"process", "probe_subject"}}), 1);
}

TEST(Regions, InAnotherPidNamespaceAreCounted) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(kEager + RegionsOf("page-faults"));
  const Process contained(
      {"unshare", "--pid", "--kill-child", BuiltProgram("probe_subject"), "busy"},
      [&] { ::setenv("PMU_PROBE_SOCKET", (daemon.dir / "probe.sock").c_str(), 1); });
  daemon.AwaitSeries("pmu_region_minor_faults_total", {{"thread", "busy"}});
}

int PerfDescriptorsOf(const Process& process) {
  const std::string listing =
      RunToEnd({"ls", "-l", absl::StrCat("/proc/", process.pid(), "/fd")}).out;
  return static_cast<int>(std::vector<std::string>(absl::StrSplit(listing, "perf_event")).size()) -
         1;
}

TEST(Regions, OutlastALateStartAReloadAndARestartOfTheExporter) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  const Subject subject(daemon, "busy", Subject::Start::kAtOnce);
  daemon.Start(kEager + RegionsOf("page-faults"));
  const Scrape first = daemon.AwaitSeries("pmu_region_minor_faults_total");
  daemon.WriteConfig(kEager + RegionsOf("page-faults, scheduler"));
  ASSERT_TRUE(daemon.Reload());
  daemon.Await([&](const Scrape& scrape) {
    scrape.ExpectNoFallSince(first);
    return scrape.Has("pmu_region_context_switches_total") &&
           scrape.Value("pmu_region_calls_total") > first.Value("pmu_region_calls_total") + 100;
  });
  EXPECT_TRUE(Eventually([&] { return PerfDescriptorsOf(subject) == 1; }));
  daemon.process.reset();  // By SIGKILL, which leaves the socket's file behind.
  EXPECT_TRUE(Eventually([&] { return PerfDescriptorsOf(subject) == 0; }));
  daemon.Start(kEager + RegionsOf("packet-cost"));
  daemon.AwaitSeries("pmu_region_cpu_seconds_per_packet");
}

TEST(Regions, GoOnlyToTheFirstTargetThatSelectsThem) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  const std::string second = "  second: {regions: {thread: busy}, bundles: scheduler}";
  daemon.Start(kEager + RegionsOf("page-faults", "thread: other") + second);
  const Subject subject(daemon, "busy", Subject::Start::kAtOnce);
  // Once the second target counts the thread, the first has seen it too.
  EXPECT_EQ(daemon.AwaitStatus("second", "scheduler", "ok").Status("r", "page-faults"), "no_match");
  daemon.WriteConfig(kEager + RegionsOf("page-faults", "thread: other"));
  ASSERT_TRUE(daemon.Reload());
  EXPECT_TRUE(Eventually([&] { return PerfDescriptorsOf(subject) == 0; }));
  daemon.WriteConfig(kEager + RegionsOf("page-faults") + second);
  ASSERT_TRUE(daemon.Reload());
  EXPECT_EQ(daemon.AwaitStatus("r", "page-faults", "ok").Status("second", "scheduler"), "no_match");
}

TEST(Regions, OfThreadsThatEndLeaveNothingBehind) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(kEager + ("linger: 200ms\n" + RegionsOf("page-faults")));
  const Subject subject(daemon, "brief", Subject::Start::kAtOnce);
  daemon.Await([](const Scrape& scrape) {
    return scrape.Has("pmu_region_calls_total", {{"thread", "busy"}}) &&
           !scrape.Has("pmu_region_calls_total", {{"thread", "brief"}});
  });
  EXPECT_TRUE(
      Eventually([&] { return daemon.PerfDescriptors() == 2 && PerfDescriptorsOf(subject) == 1; }));
}

TEST(Regions, KeepTheirTotalsFromOneThreadOfANameToTheNext) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(kEager + RegionsOf("page-faults"));
  const Subject subject(daemon, "relay");
  EXPECT_EQ(daemon.Metrics().Value("pmu_region_calls_total"), 300);
}

TEST(Regions, OfTwoUsersNeverShareASeries) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(kEager + RegionsOf("page-faults"));
  const Subject of_root(daemon, "misuse", Subject::Start::kOnceCounted, [] {});
  const Subject namesake(daemon, "misuse", Subject::Start::kAtOnce);
  EXPECT_EQ(daemon.AwaitStatus("r", "page-faults", "partial")
                .Value("pmu_region_packets_total", {{"code_region", "sound"}}),
            5);
}

void FewDescriptors() {
  const rlimit limit{40, 40};
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

TEST(Probe, LeavesAProgramHalfOfItsDescriptorsAndTheStatusSaysSo) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(kEager + RegionsOf("page-faults"));
  const Subject subject(daemon, "crowd", Subject::Start::kAtOnce, FewDescriptors);
  daemon.AwaitStatus("r", "page-faults", "partial");
  EXPECT_EQ(PerfDescriptorsOf(subject), 16);
}

TEST(Probe, NeitherWritesToAProgramsFilesNorKeepsItAlive) {
  const Daemon none;
  const Subject closes(none, "closes", Subject::Start::kAtOnce, FewDescriptors);
  EXPECT_EQ(Subject(none, "main-ends", Subject::Start::kAtOnce, [] { ::alarm(20); }).Wait(), 0);
}

TEST(Quiet, ScrapingRegionsInterruptsNobodyWhereScrapingThreadsDoes) {
  SKIP_UNLESS_ROOT();
  if (LastCpu() == 0) GTEST_SKIP() << "it needs two CPUs";
  Daemon daemon;
  const std::string calm = "min_interval: 0s\ndiscovery_interval: 1h\n";
  daemon.Start(calm + RegionsOf("page-faults"), [] { PinTo(0); });
  const Subject subject(daemon, "busy");
  Worker scraper("scraper", 0);
  // Other programs add interrupts, so one quiet round is enough.
  const auto expect_in_100_scrapes = [&](const char* series, double least, double most) {
    daemon.AwaitSeries(series);
    double interrupts = 0;
    EXPECT_TRUE(Eventually([&] {
      const double before = FunctionCallInterrupts(LastCpu());
      scraper.Do([&] {
        for (int i = 0; i < 100; ++i) Get(daemon.port, "/metrics");
      });
      interrupts = FunctionCallInterrupts(LastCpu()) - before;
      return interrupts >= least && interrupts <= most;
    })) << interrupts
        << " interrupts for " << series;
  };
  expect_in_100_scrapes("pmu_region_minor_faults_total", 0, 5);
  daemon.WriteConfig(calm + "targets: {t: {threads: {thread: busy}, bundles: page-faults}}");
  ASSERT_TRUE(daemon.Reload());
  // A read interrupts the subject only while it has its CPU, which other programs may share.
  expect_in_100_scrapes("pmu_thread_minor_faults_total", 30, 105);
}

TEST(Example, ShowsThreeStagesOfDifferentCost) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(kEager + RegionsOf("packet-cost"));
  const Process example({BuiltProgram("pipeline_example")}, [&] {
    ::setenv("PMU_PROBE_SOCKET", (daemon.dir / "probe.sock").c_str(), 1);
  });
  const Scrape scrape =
      daemon.Await([](const Scrape& s) { return s.Sum("pmu_region_calls_total") > 3000; });
  const auto of = [&](const char* name, const char* region) {
    return scrape.Value(name, {{"code_region", region}});
  };
  EXPECT_EQ(of("pmu_region_packets_total", "encrypt") / of("pmu_region_calls_total", "encrypt"),
            192);
  EXPECT_GT(of("pmu_region_cpu_seconds_per_packet", "encrypt"),
            of("pmu_region_cpu_seconds_per_packet", "parse"));
}

}  // namespace
}  // namespace testing_support
