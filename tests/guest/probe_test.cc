#include <gmock/gmock.h>

#include <fstream>
#include <functional>
#include <map>

#include "re2/re2.h"
#include "tests/guest/guest.h"
#include "tests/support/subject.h"

// The subject has no privilege, at Debian's paranoid level 3.
namespace testing_support {
namespace {

constexpr const char* kRarely = "min_interval: 0s\ndiscovery_interval: 1h\n";

void AllowUserReads(bool is_allowed) {
#ifdef __x86_64__
  std::ofstream("/sys/bus/event_source/devices/cpu/rdpmc") << is_allowed;
#else
  std::ofstream("/proc/sys/kernel/perf_user_access") << is_allowed;
#endif
}

using Figures = std::map<std::string, double>;

// A region is charged with the interrupts that fall into it, which QEMU partly counts even in user
// mode. In a sampled stretch, one counts a hundredfold. They only ever add, so the least is taken.
Figures LeastOfThreeRuns(const std::function<Figures()>& run) {
  Figures least = run();
  for (int again = 0; again < 2; ++again) {
    for (const auto& [name, value] : run()) least.at(name) = std::min(least.at(name), value);
  }
  return least;
}

// Each region's instructions and cycles for a packet, over the known number.
Figures CostsOverKnownOnes() {
  Daemon daemon;
  daemon.Start(kRarely + RegionsOf("inst-and-clock"));
  const Subject subject(daemon, "loops");
  const Scrape scrape = daemon.Metrics();
  Figures ratios;
  for (const auto& [region, batch, cost] :
       {std::tuple{"light", 256, 1000}, {"heavy", 64, 20'000}}) {
    const auto value = [&, name = region](const std::string& metric) {
      return scrape.Value("pmu_region_" + metric, {{"code_region", name}});
    };
    EXPECT_EQ(value("calls_total"), 100);
    EXPECT_EQ(value("packets_total"), 100 * batch);
    EXPECT_EQ(value("packets_per_call"), batch);
    EXPECT_NEAR(value("ipc"), kIpc, 0.01);
    ratios[absl::StrCat(region, " cycles")] = value("cycles_per_packet") / cost * kIpc;
    ratios[absl::StrCat(region, " instructions")] = value("instructions_per_packet") / cost;
  }
  return ratios;
}

TEST(HardwareRegions, GiveInstructionsPerPacketWithUserReadsOnAndOff) {
  for (const bool is_allowed : {true, false}) {
    AllowUserReads(is_allowed);
    for (const auto& [name, ratio] : LeastOfThreeRuns(CostsOverKnownOnes)) {
      std::cout << name << ", user reads " << is_allowed << ": " << ratio << "\n";
      EXPECT_NEAR(ratio, 1, 0.01) << name << is_allowed;
    }
  }
}

Figures InstructionsOfAShortStretch(const std::string& keys) {
  Daemon daemon;
  daemon.AddBundle("user", "modes: user\ncounters: {instructions: instructions}");
  daemon.Start(kRarely + RegionsOf("user", "process: '.*'", keys));
  const Subject subject(daemon, "short-loops");
  const Scrape scrape = AwaitRegions(daemon, 3);
  Figures by_region;
  for (const auto& [region, stretches] : {std::pair{"alone", 1}, {"inner", 1}, {"outer", 2}}) {
    by_region[region] =
        scrape.Value("pmu_region_instructions_total", {{"code_region", region}}) / 5000 / stretches;
  }
  return by_region;
}

// A pair of reads takes about 150 instructions by register, and 5,000 by system call.
TEST(HardwareRegions, AreNotChargedWithTheProbesOwnInstructions) {
  for (const auto& [is_allowed, keys] :
       {std::pair{true, kEveryCall}, {true, "max_overhead: 5%"}, {false, kEveryCall}}) {
    AllowUserReads(is_allowed);
    for (const auto& [region, each] :
         LeastOfThreeRuns(std::bind_front(InstructionsOfAShortStretch, keys))) {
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

TEST(HardwareRegions, AreNotChargedWithTheReadsOfGroupsThatWait) {
  AllowUserReads(true);
  const Figures least = LeastOfThreeRuns([] {
    Daemon daemon;
    daemon.AddBundle("p", "modes: user\n" + CopiesOfInstructions("p", 4, 10));
    daemon.AddBundle("q", CopiesOfInstructions("q", 4, 20));
    daemon.Start(kRarely + RegionsOf("p, q"));
    const Subject subject(daemon, "short-loops");
    const Scrape scrape = AwaitRegions(daemon, 3);
    Figures by_region;
    for (const char* region : {"alone", "inner"}) {
      for (const std::string counter : {"p0", "q0"}) {
        by_region[region + (" " + counter)] =
            scrape.Value("pmu_region_" + counter + "_total", {{"code_region", region}}) / 5000;
      }
    }
    return by_region;
  });
  for (const auto& [name, each] : least) {
    std::cout << name << ", taking turns: " << each << "\n";
    EXPECT_NEAR(each, 2000, 100) << name;
  }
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
