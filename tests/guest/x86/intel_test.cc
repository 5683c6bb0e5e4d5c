#include <gmock/gmock.h>

#include "exporter/base/json.h"
#include "pmu/base/files.h"
#include "re2/re2.h"
#include "tests/guest/guest.h"
#include "tests/guest/x86/perf.h"
#include "tests/support/cgroup.h"
#include "tests/support/daemon.h"
#include "tests/support/subject.h"
#include "tests/support/workload.h"

// Each suite runs on the CPU that it is named for. rates.txt has the true figures.
namespace testing_support {
namespace {

using testing::HasSubstr;

TEST(CascadeLake, WithNoConfigurationGivesTheTrueIpcAndLicensesWithoutTakingTurns) {
  Worker loop("loop", 1);
  Daemon daemon;
  daemon.Start("");
  loop.Do([] { Spin(100'000'000); });
  const Scrape scrape = daemon.Metrics();
  EXPECT_EQ(scrape.Select("pmu_bundle_status", {{"status", "ok"}}).size(), 5);
  const LabelMap cpu = {{"cpu", "1"}};
  EXPECT_NEAR(scrape.Value("pmu_cpu_ipc", cpu), 0.8, 1e-4);
  EXPECT_NEAR(scrape.Value("pmu_cpu_turbo_ratio", cpu), 1.25, 1e-4);
  for (const auto& [level, share] : {std::pair{"0", 0.7}, {"1", 0.2}, {"2", 0.1}}) {
    EXPECT_NEAR(
        scrape.Value("pmu_cpu_turbo_license_residency_ratio", {{"cpu", "1"}, {"level", level}}),
        share, 1e-4);
  }
  EXPECT_EQ(scrape.Sum("pmu_cpu_running_seconds_total"),
            scrape.Sum("pmu_cpu_enabled_seconds_total"));
}

// The scheduler's account of the sender is the outside figure.
TEST(CascadeLake, GivesTheTrueCyclesPerPacket) {
  constexpr int kPackets = 5000;
  Worker sender("sender", 1);
  Daemon daemon;
  daemon.Start(absl::StrCat("window: 0s\n", kCalm,
                            "  fw: {cpus: 1, packets: kernel, bundles: inst-and-clock}"),
               [] { PinTo(0); });
  Worker("scraper", 0).Do([&] {
    daemon.Metrics();
    double seconds = 0;
    sender.Do([&] {
      const double before = SecondsOf(CLOCK_THREAD_CPUTIME_ID);
      SendDatagrams(kPackets);
      Spin(200'000'000);
      seconds = SecondsOf(CLOCK_THREAD_CPUTIME_ID) - before;
    });
    const double cycles = 1e9 * seconds * kCyclesPerInstruction;
    EXPECT_NEAR(daemon.Metrics().Value("pmu_cpu_cycles_per_packet") / (cycles / kPackets), 1, 0.01);
  });
}

// Counts are compared for each instruction. The emulated CPUs share a clock, so a loop's time also
// holds whatever the other CPU has run.
TEST(CascadeLake, CountsEachFormOfAnEventAsPerfDoes) {
  for (const std::vector<std::string>& forms : std::vector<std::vector<std::string>>{
           {"/cpu/event=0x28,umask=0x18/", "cpu/r1828/", "cpu/cmask=1,config=0x1828/",
            "cpu/event=branch-misses/"},
           {"uops_issued.any/cmask=1/", "cpu/uops_issued.any,cmask=2,inv/",
            "branches/period=1000/u", "r00c5:u"},
           {"L1-dcache-misses", "l1d-store", "Data-TLB-read-miss", "iTLB-misses"}}) {
    Worker loop("loop", 1);
    Daemon daemon;
    std::string bundle = "requires: {vendor: intel}\ncounters:\n  instructions: instructions\n";
    for (std::size_t i = 0; i < forms.size(); ++i)
      absl::StrAppend(&bundle, "  e", i, ": '", forms[i], "'\n");
    daemon.AddBundle("forms", bundle);
    daemon.Start(absl::StrCat(kCalm, "  t: {threads: {thread: loop}, bundles: forms}"));
    loop.Do([] { Spin(100'000'000); });
    const Scrape scrape = daemon.Metrics();
    for (std::size_t i = 0; i < forms.size(); ++i) {
      PerfStat perf(1, 200e6, {"-e", forms[i], "-e", "instructions"});
      const double instructions = perf.rates.at("instructions");
      for (const char* other : {"task-clock", "instructions"}) perf.rates.erase(other);
      ASSERT_EQ(perf.rates.size(), 1) << forms[i];
      const double ours = scrape.Value(absl::StrCat("pmu_thread_e", i, "_total")) /
                          scrape.Value("pmu_thread_instructions_total");
      EXPECT_NEAR(ours / (perf.rates.begin()->second / instructions), 1, 0.01) << forms[i];
    }
  }
}

TEST(CascadeLake, StartsASplitBundleWithoutAWarning) {
  SetLengthOfTurns(30);  // With short turns, every group may have run before the first scrape.
  Daemon daemon;
  daemon.Start(absl::StrCat(kCalm, "  t: {cpus: all, bundles: inst-and-clock}"));
  // These bundles have no bounds. In an idle guest, the estimates of groups that take turns can
  // break a bound by chance, which is also a warning.
  EXPECT_EQ(daemon.Command({"set", "bundle", "cache-hierarchy", "tlb"}).status, 0);
  daemon.Await([](const Scrape& scrape) {
    return scrape.Select("pmu_bundle_status", {{"status", "ok"}}).size() == 2;
  });
  daemon.AwaitLog("awaits its turn");
  SetLengthOfTurns(kUsualTurnMs);
  ::sleep(10);
  EXPECT_EQ(daemon.Metrics().Value("pmu_exporter_gaps_total"), 0);
  EXPECT_THAT(daemon.log(), testing::Not(HasSubstr("level=warn")));
}

TEST(CascadeLake, CountsABundleThatNeedsTheWatchdogsCounterOnceThatIsOff) {
  Daemon daemon;
  daemon.AddBundle(
      "five",
      "requires: {vendor: intel}\ncounters: {c: cycles, p: r110, q: r111, r: r112, s: r113}");
  daemon.Start("min_interval: 0s\ntargets: {t: {cpus: 1, bundles: [inst-and-clock, five]}}");
  ::sleep(12);
  const Scrape scrape = daemon.Metrics();
  EXPECT_EQ(scrape.Status("t", "five"), "not_scheduled");
  EXPECT_GT(
      scrape.Value("pmu_cpu_running_seconds_total") / scrape.Value("pmu_cpu_enabled_seconds_total"),
      0.999);
  daemon.AwaitLog("kernel.nmi_watchdog=0");
  std::ofstream("/proc/sys/kernel/nmi_watchdog") << 0;
  daemon.AwaitStatus("t", "five", "ok");
  std::ofstream("/proc/sys/kernel/nmi_watchdog") << 1;
}

TEST(SapphireRapids, CountsTopdownForCgroupsAndIpcForProcessesInOneGroupEach) {
  const Cgroup cgroup("a");
  Daemon daemon;
  daemon.Start(absl::StrCat(kCalm,
                            "  c: {cgroups: 'pmu-test-*', bundles: [inst-and-clock, topdown]}\n",
                            "  p: {processes: {pid: ", ::getpid(), "}, bundles: inst-and-clock}"));
  cgroup.Run([] { Spin(100'000'000); });
  const Scrape scrape = daemon.Metrics();
  // The register has a byte for each share.
  EXPECT_NEAR(scrape.Value("pmu_cgroup_topdown_level2_ratio", {{"category", "memory_bound"}}),
              0.305, 0.004);
  EXPECT_NEAR(scrape.Value("pmu_cgroup_ipc"), kIpc, 1e-3);
  EXPECT_NEAR(scrape.Value("pmu_process_ipc"), kIpc, 1e-3);
  EXPECT_NEAR(scrape.Value("pmu_process_instructions_total"), 205e6, 5e6);
  // The two clocks are read one after the other.
  EXPECT_NEAR(scrape.Sum("pmu_process_running_seconds_total") /
                  scrape.Sum("pmu_process_enabled_seconds_total"),
              1, 1e-3);
  EXPECT_EQ(scrape.Sum("pmu_cgroup_running_seconds_total"),
            scrape.Sum("pmu_cgroup_enabled_seconds_total"));
}

TEST(SapphireRapids, ReadsTheFixedCountersOfARegionFromUserSpace) {
  Daemon daemon;
  daemon.Start("min_interval: 0s\ndiscovery_interval: 1h\n" + RegionsOf("inst-and-clock"));
  const Subject subject(daemon, "loops");
  const Scrape scrape = daemon.Metrics();
  const LabelMap heavy = {{"code_region", "heavy"}};
  EXPECT_NEAR(scrape.Value("pmu_region_instructions_per_packet", heavy), 20'000, 200);
  EXPECT_NEAR(scrape.Value("pmu_region_cycles_per_packet", heavy), 25'000, 250);
}

// CPU 0 is a performance core, and CPU 1 an efficiency core.
TEST(AlderLake, GivesEachKindOfCoreItsOwnWorkInEveryScope) {
  const Cgroup cgroup("a");
  for (const auto& [scope, selector] :
       {std::pair<std::string, std::string>{"cpu", "cpus: all"},
        {"thread", "threads: {thread: loop}"},
        {"cgroup", "cgroups: 'pmu-test-*', method: events"},
        {"cgroup", "cgroups: 'pmu-test-*', method: bpf"},
        {"process", absl::StrCat("processes: {pid: ", ::getpid(), "}")}}) {
    SCOPED_TRACE(selector);
    Worker loop("loop", 0);
    Daemon daemon;
    daemon.AddBundle("user",
                     "modes: user\ncounters: {instructions: instructions, cycles: "
                     "cycles}\nmetrics: {ipc: instructions / cycles}");
    daemon.Start(absl::StrCat(kCalm, "  t: {", selector, ", bundles: user}"));
    const auto work = [] { PinTo(0), Spin(50'000'000), PinTo(1), Spin(150'000'000); };
    scope == "cgroup" ? cgroup.Run(work) : loop.Do(work);
    const Scrape scrape = daemon.Metrics();
    EXPECT_EQ(scrape.Status("t", "user"), "ok");
    for (const auto& [type, instructions] :
         {std::pair{"performance", 100e6}, {"efficiency", 300e6}}) {
      EXPECT_NEAR(scrape.Value("pmu_" + scope + "_instructions_total", {{"core_type", type}}),
                  instructions, 5e6);
      EXPECT_NEAR(scrape.Value("pmu_" + scope + "_ipc", {{"core_type", type}}), kIpc, 1e-3);
    }
  }
}

TEST(AlderLake, GivesOneKindOfCoreNoneOfTheWorkThatFoundNoCountersOnTheOther) {
  Worker loop("loop", 0);
  Daemon daemon;
  daemon.AddBundle("two", CopiesOfInstructions("p", 2, 10));
  daemon.Start(absl::StrCat(kCalm, "  t: {threads: {thread: loop}, bundles: two}"));
  const auto pinned = PinCounters(1, 7, std::stoi(pmu::ReadValue("/sys/devices/cpu_atom/type")));
  loop.Do([] { Spin(10'000'000), PinTo(1), Spin(10'000'000); });
  const Scrape scrape = daemon.Metrics();
  EXPECT_EQ(scrape.Status("t", "two"), "partial");
  EXPECT_NEAR(scrape.Value("pmu_thread_p0_total", {{"core_type", "performance"}}), 20e6, 1e6);
}

TEST(AlderLake, StatCountsBothKindsOfCoreWithoutPrivileges) {
  std::ofstream("/proc/sys/kernel/perf_event_paranoid") << 2;
  const Finished run = RunToEnd({"pmu_exporter", "stat", "--bundle", "inst-and-clock", "--", "sh",
                                 "-c", "taskset 1 spin 9000000; taskset 2 spin 9000000"},
                                [] { ASSERT_EQ(::setuid(1000), 0); });
  EXPECT_THAT(run.out + run.err, testing::Not(HasSubstr("partial")));
  EXPECT_THAT(run.out + run.err, testing::ContainsRegex(R"(\(performance\) +0\.80)"));
  EXPECT_THAT(run.out + run.err, testing::ContainsRegex(R"(\(efficiency\) +0\.80)"));
}

// The daemon is kept to the other kind of core, so it cannot watch its own groups run.
TEST(AlderLake, ScalesAThreadsSplitBundleForItsTurnsButNotForTheOtherKindOfCore) {
  Worker loop("loop", 0);
  Daemon daemon;
  daemon.AddBundle("ten", CopiesOfInstructions("p", 10, 10) + "  c: cycles\nsplit: true\n");
  daemon.Start(absl::StrCat(kCalm, "  t: {threads: {thread: loop}, bundles: ten}"),
               [] { PinTo(1); });
  loop.Do([] { Spin(100'000'000), PinTo(1), Spin(200'000'000); });
  const Scrape scrape = daemon.Metrics();
  EXPECT_EQ(scrape.Status("t", "ten"), "ok");
  EXPECT_NEAR(scrape.Value("pmu_thread_p9_total", {{"core_type", "performance"}}), 200e6, 10e6);
  EXPECT_NEAR(scrape.Value("pmu_thread_p9_total", {{"core_type", "efficiency"}}), 400e6, 20e6);
}

// The whole program's groups take turns with the probe's, so at times none of the latter counts.
TEST(SapphireRapids, ChargesARegionItsOwnInstructionsInStatWhileGroupsTakeTurns) {
  const Finished run = RunToEnd({BuiltProgram("pmu_exporter"), "stat", "--bundle", "inst-and-clock",
                                 "--bundle", "cache-hierarchy", "--", "timeout", "1",
                                 BuiltProgram("probe_subject"), "short-loops"});
  const std::string text = run.out + run.err;
  double instructions = 0;
  ASSERT_TRUE(RE2::PartialMatch(text, R"(\n  inner +\d+ +\d+ +\S+ +\S+ +([\d.]+))", &instructions))
      << text;
  std::cout << "inner, in stat: " << instructions << "\n";
  EXPECT_NEAR(instructions, 2000, 150);
}

}  // namespace
}  // namespace testing_support
