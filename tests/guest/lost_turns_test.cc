#include <gmock/gmock.h>

#include "tests/guest/guest.h"
#include "tests/support/cgroup.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

// Another program takes all counters between two scrapes.
namespace testing_support {
namespace {

// A CPU idles meanwhile, so an estimate would be many times too high. The others go on working.
TEST(LostTurns, AreAGapAndNoEstimateInEveryScope) {
  constexpr double kLoop = 100e6;
  const Cgroup cgroup("a");
  for (const auto& [scope, selector] :
       {std::pair<std::string, std::string>{"cpu", absl::StrCat("cpus: ", LastCpu())},
        {"thread", "threads: {thread: loop}"},
        {"cgroup", "cgroups: 'pmu-test-*', method: events"},
        {"cgroup", "cgroups: 'pmu-test-*', method: bpf"},
        {"process", absl::StrCat("processes: {pid: ", ::getpid(), "}")}}) {
    SCOPED_TRACE(selector);
    Worker loop("loop", LastCpu());
    const auto work = [&, in = scope](double instructions) {
      if (in == "cgroup") return cgroup.Run([&] { PinTo(LastCpu()), Spin(instructions / 2); });
      loop.Do([&] { Spin(instructions / 2); });
    };
    Daemon daemon;
    daemon.AddBundle("two", CopiesOfInstructions("p", 2, 10) + "metrics: {even: p0 / p1}\n");
    daemon.Start(
        absl::StrCat("linger: 2s\n", kCalm, "  t: {", selector, ", bundles: [two, scheduler]}"));
    const std::string total = "pmu_" + scope + "_p0_total";
    const double before = daemon.Metrics().Value(total);
    work(kLoop);
    {
      const std::vector<pmu::UniqueFd> pinned = PinCounters(LastCpu(), kFreeCounters);
      scope == "cpu" ? static_cast<void>(::sleep(5)) : work(5 * kLoop);
    }
    const Scrape lost = daemon.Metrics();
    EXPECT_NEAR(lost.Value(total) - before, 1.1 * kLoop, 0.11 * kLoop);
    EXPECT_FALSE(lost.Has("pmu_" + scope + "_even"));
    EXPECT_EQ(lost.Status("t", "two"), "partial");
    EXPECT_EQ(lost.Status("t", "scheduler"), "ok");
    EXPECT_EQ(lost.Value("pmu_exporter_gaps_total"), 1);
    work(kLoop);
    ::sleep(2);
    const Scrape after = daemon.Metrics();
    // The kernel gives freed counters back only at its next rotation, up to 4 ms later.
    EXPECT_GT(after.Value(total) - lost.Value(total), kLoop - 4e6);
    EXPECT_LT(after.Value(total) - lost.Value(total), 1.21 * kLoop);
    EXPECT_EQ(after.Status("t", "two"), "ok");
  }
}

}  // namespace
}  // namespace testing_support
