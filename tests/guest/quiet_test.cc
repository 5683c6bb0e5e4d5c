#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "tests/support/interrupts.h"

namespace testing_support {
namespace {

// The kernel makes calls of its own, mostly as it patches its code after events open or close. What
// the daemon causes comes in every round.
double LeastOfFive(const std::function<double()>& round) {
  double least = round();
  for (int i = 1; i < 5; ++i) least = std::min(least, round());
  return least;
}

TEST(Quiet, AScrapeInterruptsOnceForEachGroupAndNothingElseDoes) {
  BusyCpu busy;
  const std::string config =
      "min_interval: 0s\ndiscovery_interval: 20ms\ntargets: {host: {cpus: all, bundles: "
      "[inst-and-clock, core-power, scheduler, page-faults]";
  Daemon daemon;
  daemon.Start(config + "}}", BusyCpu::KeepAway);
  const auto per_scrape = [&] { return busy.InterruptsPerScrape(daemon.port, 20); };
  EXPECT_EQ(LeastOfFive(per_scrape), 2);
  EXPECT_EQ(LeastOfFive([&] { return busy.InterruptsDuring([] { ::usleep(500'000); }); }), 0);
  daemon.WriteConfig(config + ", exclude_cpus: 1}}");
  ASSERT_TRUE(daemon.Reload());
  EXPECT_EQ(LeastOfFive(per_scrape), 0);
}

// The daemon starts before the CPU gets busy. Attaching the program patches the kernel many times,
// and in the emulator each patch would wait for that CPU's turn to end.
TEST(Quiet, WithBpfAScrapeInterruptsOnceForTheHostAndAllItsWorkloads) {
  for (const auto& [keys, interrupts] : {std::pair{"", 1}, {", exclude_cpus: 1", 0}}) {
    Daemon daemon;
    daemon.Start(
        absl::StrCat(
            "min_interval: 0s\ndiscovery_interval: 20ms\ntargets:\n",
            "  host: {cpus: all, bundles: [cpu-time, inst-and-clock, scheduler]", keys, "}\n",
            "  pods: {cgroups: /, method: bpf, bundles: [cpu-time, inst-and-clock, page-faults]",
            keys, "}\n", "  init: {processes: {pid: 1}, bundles: [inst-and-clock, page-faults]",
            keys, "}"),
        BusyCpu::KeepAway);
    BusyCpu busy;
    EXPECT_EQ(LeastOfFive([&] { return busy.InterruptsPerScrape(daemon.port, 10); }), interrupts);
    EXPECT_EQ(LeastOfFive([&] { return busy.InterruptsDuring([] { ::usleep(200'000); }); }), 0);
  }
}

}  // namespace
}  // namespace testing_support
