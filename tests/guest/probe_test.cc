#include <gmock/gmock.h>

#include <fstream>

#include "re2/re2.h"
#include "tests/guest/guest.h"
#include "tests/support/subject.h"

// The subject has no privilege, at Debian's paranoid level 3.
namespace testing_support {
namespace {

constexpr const char* kRarely = "min_interval: 0s\ndiscovery_interval: 1h\n";

void AllowUserReads(bool is_allowed) {
  std::ofstream("/proc/sys/kernel/perf_user_access") << is_allowed;
}

TEST(HardwareRegions, GiveInstructionsPerPacketWithUserReadsOnAndOff) {
  for (const bool is_allowed : {true, false}) {
    AllowUserReads(is_allowed);
    Daemon daemon;
    daemon.Start(kRarely + RegionsOf("inst-and-clock"));
    const Subject subject(daemon, "loops");
    const Scrape scrape = daemon.Metrics();
    for (const auto& [region, batch, cost] :
         {std::tuple{"light", 256, 1000}, {"heavy", 64, 20'000}}) {
      const auto value = [&, name = region](const std::string& metric) {
        return scrape.Value("pmu_region_" + metric, {{"code_region", name}});
      };
      EXPECT_EQ(value("calls_total"), 100);
      EXPECT_EQ(value("packets_total"), 100 * batch);
      EXPECT_EQ(value("packets_per_call"), batch);
      const double excess = cost * 0.01;  // Timer interrupts.
      EXPECT_NEAR(value("cycles_per_packet"), cost, excess);
      EXPECT_NEAR(value("instructions_per_packet"), cost, excess);
      EXPECT_NEAR(value("ipc"), 1, 0.01);
      std::cout << region << ", user reads " << is_allowed << ": "
                << value("instructions_per_packet") << "\n";
    }
  }
}

// QEMU charges each timer interrupt to user mode, and in a sampled stretch one counts a
// hundredfold. Since that only ever adds, this takes the least of three runs.
std::map<std::string, double> InstructionsOfAShortStretch(const std::string& keys) {
  std::map<std::string, double> by_region;
  for (int run = 0; run < 3; ++run) {
    Daemon daemon;
    daemon.AddBundle("user", "modes: user\ncounters: {instructions: instructions}");
    daemon.Start(kRarely + RegionsOf("user", "process: '.*'", keys));
    const Subject subject(daemon, "short-loops");
    const Scrape scrape = AwaitRegions(daemon, 3);
    for (const auto& [region, stretches] : {std::pair{"alone", 1}, {"inner", 1}, {"outer", 2}}) {
      const double each = scrape.Value("pmu_region_instructions_total", {{"code_region", region}}) /
                          5000 / stretches;
      by_region[region] = run == 0 ? each : std::min(by_region[region], each);
    }
  }
  return by_region;
}

// A pair of reads takes about 150 instructions by register, and 5,000 by system call.
TEST(HardwareRegions, AreNotChargedWithTheProbesOwnInstructions) {
  for (const auto& [is_allowed, keys] :
       {std::pair{true, ""}, {true, "max_overhead: 5%"}, {false, ""}}) {
    AllowUserReads(is_allowed);
    for (const auto& [region, each] : InstructionsOfAShortStretch(keys)) {
      std::cout << region << ", user reads " << is_allowed << " " << keys << ": " << each << "\n";
      EXPECT_NEAR(each, 2000, 40) << region << is_allowed << keys;
    }
  }
}

TEST(HardwareRegions, KeepTheirRatiosWhenMultiplexed) {
  AllowUserReads(true);
  Daemon daemon;
  daemon.AddBundle("p", CopiesOfInstructions("p", 4, 10));
  daemon.AddBundle("q", CopiesOfInstructions("q", 4, 20));
  daemon.Start(kRarely + RegionsOf("p, q"));
  const Subject subject(daemon, "loops");
  const Scrape scrape = daemon.Metrics();
  const LabelMap heavy = {{"code_region", "heavy"}, {"bundle", "q"}};
  EXPECT_LT(scrape.Value("pmu_region_running_seconds_total", heavy),
            0.7 * scrape.Value("pmu_region_enabled_seconds_total", heavy));
  EXPECT_NEAR(scrape.Value("pmu_region_q0_total", heavy) / 6400, 20'000, 1000);
  EXPECT_NEAR(scrape.Value("pmu_region_p0_total", {{"code_region", "light"}}) / 25'600, 1000, 50);
}

// A count of instructions, which the emulator makes exact, and not a timing.
TEST(HardwareRegions, APairWithThreeCountersTakesAtMost250Instructions) {
  AllowUserReads(true);
  Daemon daemon;
  daemon.AddBundle("three", CopiesOfInstructions("p", 2, 10) + "  c: cycles\n");
  daemon.Start(kRarely + RegionsOf("three"));
  const Subject subject(daemon, "pair");
  int instructions = 0;
  ASSERT_TRUE(RE2::PartialMatch(subject.out(), R"(pair: (\d+))", &instructions));
  std::cout << "instructions for a begin and an end: " << instructions << "\n";
  EXPECT_LE(instructions, 250);
  EXPECT_EQ(daemon.Metrics().Value("pmu_region_calls_total"), 50'000);
}

}  // namespace
}  // namespace testing_support
