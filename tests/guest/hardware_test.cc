#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "re2/re2.h"
#include "tests/guest/guest.h"
#include "tests/support/cgroup.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

// These run as root in the emulated guests.
namespace testing_support {
namespace {

using testing::HasSubstr;

constexpr double kInstructions = 200e6;

void KnownLoop() { Spin(kInstructions / 2); }

std::string LoopTarget(const std::string& bundles) {
  return absl::StrCat("  loop: {threads: {thread: loop}, bundles: [", bundles, "]}\n");
}

TEST(Hardware, ALoopOfKnownLengthAgreesWithPerfStat) {
  Worker loop("loop", 1);
  Daemon daemon;
  daemon.Start(kCalm + LoopTarget("inst-and-clock"));
  loop.Do(KnownLoop);
  const Scrape scrape = daemon.Metrics();
  const double instructions = scrape.Value("pmu_thread_instructions_total");
  EXPECT_NEAR(instructions, kInstructions, kInstructions / 100);
  EXPECT_NEAR(scrape.Value("pmu_thread_cycles_total"), kInstructions * kCyclesPerInstruction,
              kInstructions / 100);
  EXPECT_NEAR(scrape.Value("pmu_thread_ipc"), kIpc, 0.01);

  Process perf({"perf", "stat", "-x,", "-e", "instructions", "-t", absl::StrCat(loop.tid())});
  ::sleep(2);
  loop.Do(KnownLoop);
  perf.Signal(SIGINT);
  perf.Wait();
  double counted = 0;
  ASSERT_TRUE(RE2::PartialMatch(perf.err(), R"((\d+),,instructions)", &counted)) << perf.err();
  const double ours = daemon.Metrics().Value("pmu_thread_instructions_total") - instructions;
  EXPECT_NEAR(ours, counted, counted / 100);
  std::cout << "instructions: " << static_cast<long>(ours)
            << ", perf stat: " << static_cast<long>(counted) << "\n";
}

TEST(Hardware, CyclesPerPacketFollowsFromTheTotals) {
  Worker sender("sender", 1);
  Daemon daemon;
  daemon.Start(absl::StrCat(
      kCalm, "  fw: {cpus: 1, packets: kernel, bundles: [inst-and-clock, core-power]}"));
  sender.Do([] { SendDatagrams(2000); });
  const Scrape scrape = daemon.Metrics();
  EXPECT_NEAR(scrape.Value("pmu_cpu_packets_total"), 2010, 10);
  EXPECT_GT(scrape.Value("pmu_cpu_cycles_per_packet"), 1000);
  EXPECT_DOUBLE_EQ(scrape.Value("pmu_cpu_cycles_per_packet"),
                   scrape.Value("pmu_cpu_cycles_total") / scrape.Value("pmu_cpu_packets_total"));
  EXPECT_EQ(scrape.Status("fw", "core-power"), "wrong_cpu");
}

TEST(Hardware, MultiplexedTotalsNeverFallAndComeOutRight) {
  Worker loop("loop", 1);
  Daemon daemon;
  daemon.AddBundle("p", CopiesOfInstructions("p", 4, 10));
  daemon.AddBundle("q", CopiesOfInstructions("q", 4, 20));
  daemon.AddBundle("r", CopiesOfInstructions("r", 4, 30));
  daemon.Start(kCalm + LoopTarget("p, q, r"));
  Scrape last;
  for (int part = 0; part < 20; ++part) {
    loop.Do([] { Spin(kInstructions / 20); });
    const Scrape next = daemon.Metrics();
    next.ExpectNoFallSince(last);
    last = next;
  }
  for (const std::string bundle : {"p", "q", "r"}) {
    EXPECT_NEAR(last.Value("pmu_thread_" + bundle + "0_total"), 2 * kInstructions,
                2 * kInstructions * 0.05);
    EXPECT_LT(last.Value("pmu_thread_running_seconds_total", {{"bundle", bundle}}),
              last.Value("pmu_thread_enabled_seconds_total", {{"bundle", bundle}}) / 2);
  }
}

TEST(Hardware, TooLargeABundleDoesNotFit) {
  const Worker loop("loop");
  Daemon daemon;
  daemon.AddBundle("full", CopiesOfInstructions("p", kFreeCounters, 10));
  daemon.AddBundle("larger", CopiesOfInstructions("q", 7, 20));
  daemon.Start(kCalm + LoopTarget("full, larger"));
  EXPECT_EQ(daemon.Metrics().Status("loop", "full"), "ok");
  EXPECT_EQ(daemon.Metrics().Status("loop", "larger"), "does_not_fit");
}

TEST(Hardware, ACpusTargetStarvesAThreadUntilItGoes) {
  Worker loop("loop", 1);
  Daemon daemon;
  daemon.AddBundle("full", CopiesOfInstructions("p", kFreeCounters, 10));
  daemon.Start(kCalm + LoopTarget("inst-and-clock") + "  hog: {cpus: 1, bundles: full}");
  loop.Do(KnownLoop);
  const Scrape starved = daemon.Metrics();
  EXPECT_EQ(starved.Status("loop", "inst-and-clock"), "not_scheduled");
  EXPECT_FALSE(starved.Has("pmu_thread_ipc"));
  daemon.AwaitLog(R"(the target \\"hog\\" holds the counters)");
  daemon.WriteConfig(kCalm + LoopTarget("inst-and-clock"));
  ASSERT_TRUE(daemon.Reload());
  loop.Do([] { Spin(10'000'000); });
  EXPECT_NEAR(daemon.Metrics().Value("pmu_thread_ipc"), kIpc, 0.01);
}

TEST(Hardware, ACgroupGetsItsOwnInstructions) {
  const Cgroup busy("busy");
  const Cgroup idle("idle");
  Daemon daemon;
  daemon.Start(
      absl::StrCat(kCalm, "  t: {cgroups: 'pmu-test-*', method: events, bundles: inst-and-clock}"));
  busy.Run([] {
    for (const int cpu : {0, 1}) {
      PinTo(cpu);
      KnownLoop();
    }
  });
  KnownLoop();
  const Scrape scrape = daemon.Metrics();
  EXPECT_NEAR(scrape.Value("pmu_cgroup_instructions_total", {{"cgroup", busy.name}}),
              2 * kInstructions, 2 * kInstructions / 100);
  EXPECT_EQ(scrape.Value("pmu_cgroup_instructions_total", {{"cgroup", idle.name}}), 0);
}

TEST(Hardware, DoctorMeasuresTheCountersAndTrustsThem) {
  const std::string report = RunExporter({"doctor"}).out;
  EXPECT_THAT(report, HasSubstr(absl::StrCat(kFreeCounters, " of 6 general counters are free")));
  EXPECT_THAT(report, testing::ContainsRegex("each of [57] counters counted a known loop"));
  EXPECT_THAT(report, testing::Not(HasSubstr("suspect")));
}

TEST(Hardware, ACpuGoesOfflineAndReturns) {
  const LabelMap cpu = {{"cpu", "1"}};
  Daemon daemon;
  daemon.Start(
      "min_interval: 0s\ndiscovery_interval: 500ms\ntargets: {t: {cpus: all, bundles: "
      "[inst-and-clock, scheduler]}}");
  const Scrape before = daemon.Metrics();
  SetCpuOneOnline(false);
  EXPECT_FALSE(daemon.Metrics().Has("pmu_cpu_cycles_total", cpu));
  daemon.Await([&](const Scrape& scrape) { return !scrape.Has("pmu_cpu_info", cpu); });
  SetCpuOneOnline(true);
  daemon.AwaitSeries("pmu_cpu_cycles_total", cpu).ExpectNoFallSince(before);

  // Too quickly for discovery to see.
  SetCpuOneOnline(false);
  SetCpuOneOnline(true);
  const Scrape resumed = daemon.AwaitSeries("pmu_cpu_cycles_total", cpu);
  Worker("loop", 1).Do([] { Spin(10'000'000); });
  EXPECT_GT(daemon.Metrics().Value("pmu_cpu_instructions_total", cpu),
            resumed.Value("pmu_cpu_instructions_total", cpu) + 20e6);
}

}  // namespace
}  // namespace testing_support
