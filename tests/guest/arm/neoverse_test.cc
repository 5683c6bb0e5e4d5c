#include <gmock/gmock.h>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "pmu/base/files.h"
#include "tests/guest/guest.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

// What only Arm's driver and tables have.
namespace testing_support {
namespace {

double PmuInterrupts(int cpu) {
  const std::string table = pmu::ReadFile("/proc/interrupts").value();
  for (const absl::string_view line : absl::StrSplit(table, '\n')) {
    if (!absl::EndsWith(line, "arm-pmu")) continue;
    const std::vector<std::string> words = absl::StrSplit(line, ' ', absl::SkipEmpty());
    return std::stod(words.at(1 + cpu));
  }
  return NAN;
}

TEST(Neoverse, AnImportedMetricCountsWithoutItsTables) {
  if (::access("/pmu-events", F_OK) != 0) GTEST_SKIP() << "PMU_EXPORTER_TEST_DATA names no folder";
  Worker loop("loop", 1);
  Daemon daemon;
  for (const char* metric : {"ipc", "l1d_cache_mpki"}) {
    const Finished run = RunExporter({"import", metric, "--event-tables", "/pmu-events"});
    ASSERT_EQ(run.status, 0) << run.err;
    daemon.AddBundle(metric, run.out);
  }
  daemon.Start(
      absl::StrCat(kCalm, "  loop: {threads: {thread: loop}, bundles: [ipc, l1d_cache_mpki]}"));
  loop.Do([] { Spin(100'000'000); });
  const Scrape scrape = daemon.Metrics();
  EXPECT_NEAR(scrape.Value("pmu_thread_inst_retired_total"), 200e6, 2e6);
  EXPECT_NEAR(scrape.Value("pmu_thread_ipc"), kIpc, 0.01);
  EXPECT_TRUE(scrape.Has("pmu_host_info", {{"microarchitecture", "neoverse-n1"}}));
  // The emulator has no caches, and would count a false zero.
  EXPECT_EQ(scrape.Status("loop", "l1d_cache_mpki"), "no_pmu");
}

// A counter of 32 bits interrupts after 2^31 events, which takes the emulated CPU 2.1 seconds.
TEST(Overflow, ABusyCpuTakesNoInterruptForCycles) {
  const auto interrupts_with = [](const std::string& event, const std::string& selector) {
    Worker loop("loop", LastCpu());
    Daemon daemon;
    daemon.AddBundle("one", "counters: {c: " + event + "}");
    daemon.Start("discovery_interval: 1h\ntargets: {t: {bundles: one, " + selector + "}}");
    const double before = PmuInterrupts(1);
    loop.Do([] { Spin(1'200'000'000); });
    return PmuInterrupts(1) - before;
  };
  EXPECT_EQ(interrupts_with("cycles", "cpus: 1"), 0);
  EXPECT_EQ(interrupts_with("CPU_CYCLES", "threads: {thread: loop}"), 0);
  EXPECT_EQ(interrupts_with("instructions", "cpus: 1"),
            1);  // This N1 has no long general counters.
}

}  // namespace
}  // namespace testing_support
