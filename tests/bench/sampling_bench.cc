// How much the probe slows a program of short regions, and what it charges them with. It reads by
// system call, as on a machine without a PMU. Each figure is the median of alternating rounds.

#include <pmu_probe.h>

#include <iostream>

#include "tests/bench/measure.h"
#include "tests/support/subject.h"
#include "tests/support/workload.h"

namespace testing_support {
namespace {

// A chain of multiplications, each of which waits for the last. The fence keeps the CPU from
// overlapping one call's chain with the next, which a read of the counters would stop.
[[gnu::noinline]] void Work(int steps) {
  std::uint64_t value = 3;
  for (int i = 0; i < steps; ++i) {
    value *= value;
    asm volatile("" : "+r"(value));
  }
#ifdef __x86_64__
  asm volatile("lfence");
#endif
}

// The thread's nanoseconds on its CPU for each call, over about `seconds`.
template <typename Call>
double TimeEach(double seconds, const Call& call) {
  constexpr int kBatch = 10'000;
  const double start = SecondsOf(CLOCK_THREAD_CPUTIME_ID);
  double calls = 0;
  for (; SecondsOf(CLOCK_THREAD_CPUTIME_ID) < start + seconds; calls += kBatch) {
    for (int i = 0; i < kBatch; ++i) call();
  }
  return (SecondsOf(CLOCK_THREAD_CPUTIME_ID) - start) * 1e9 / calls;
}

int StepsFor(double nanoseconds) {
  int steps = 200;
  for (int round = 0; round < 5; ++round)
    steps =
        std::max(1, static_cast<int>(steps * nanoseconds / TimeEach(0.05, [&] { Work(steps); })));
  return steps;
}

void Measure(const Daemon& daemon, const std::string& limit, int nanoseconds) {
  const std::string name = absl::StrCat(nanoseconds, " ", limit);
  const pmu_region_t region = pmu_region_register(name.c_str());
  const int steps = StepsFor(nanoseconds);
  std::vector<double> times;
  std::vector<double> slowdowns;
  std::vector<double> charges;
  for (int round = 0; round < 7; ++round) {
    const double alone = times.emplace_back(TimeEach(0.2, [&] { Work(steps); }));
    daemon.Metrics();
    slowdowns.push_back(TimeEach(0.3,
                                 [&] {
                                   pmu_region_begin(region);
                                   Work(steps);
                                   pmu_region_end(region, 1);
                                 }) /
                        alone);
    for (const Scrape::Sample& sample :
         daemon.Metrics().Select("pmu_region_cpu_seconds_per_packet", {{"code_region", name}}))
      charges.push_back(sample.value * 1e9 / alone);
  }
  std::cout << absl::StrFormat(
      "%-14s %7.0f %9.3f %s\n", limit, Median(times), Median(slowdowns),
      charges.size() > 3 ? absl::StrFormat("%9.3f", Median(charges)) : "too short");
}

void Run() {
  Daemon daemon;
  const auto config = [](const std::string& keys) {
    return absl::StrCat(kEager, "window: 0s\n",
                        RegionsOf("packet-cost", absl::StrCat("pid: ", ::getpid()), keys));
  };
  daemon.Start(config(kEveryCall), [] { PinTo(0); });
  PinTo(LastCpu());
  ::setenv("PMU_PROBE_SOCKET", (daemon.dir / "probe.sock").c_str(), 1);
  ::setenv("PMU_PROBE_WAIT_MS", "20000", 1);
  std::cout << "max_overhead   True ns  Slowdown   Charged\n";
  for (const std::string limit : {"2%", "100%"}) {
    daemon.WriteConfig(config("max_overhead: " + limit));
    daemon.Reload();
    for (const int nanoseconds : {30, 100, 300, 1000, 10'000}) Measure(daemon, limit, nanoseconds);
  }
}

}  // namespace
}  // namespace testing_support

int main() { testing_support::Run(); }
