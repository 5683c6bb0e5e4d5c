#include <gmock/gmock.h>

#include "absl/strings/str_split.h"
#include "exporter/discover/cpu_times.h"
#include "exporter/discover/tasks/processes.h"
#include "tests/support/daemon.h"
#include "tests/support/testpmd.h"

namespace testing_support {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::Le;

// The worker with this lcore: its CPU time as the scheduler has it, and its name.
std::pair<double, std::string> WorkerTime(pid_t pid, int lcore) {
  for (const exporter::TaskEntry& task :
       exporter::ListTasks(absl::StrCat("/proc/", pid, "/task"))) {
    const std::string path = absl::StrCat("/proc/", pid, "/task/", task.id);
    const std::string name = pmu::ReadValue(path + "/comm");
    if (name.find("worker") == std::string::npos || !name.ends_with(absl::StrCat(lcore))) continue;
    return {static_cast<double>(exporter::ReadSchedstat(path).value().used) / 1e9, name};
  }
  throw std::runtime_error("no such worker");
}

// What a hypervisor has taken from all CPUs.
double StolenSeconds() {
  const std::vector<std::string> words =
      absl::StrSplit(pmu::ReadFile("/proc/stat").value(), ' ', absl::SkipEmpty());
  return std::stod(words[8]) / static_cast<double>(::sysconf(_SC_CLK_TCK));
}

// A scrape, between two readings of what /proc and DPDK say of the worker that polls `port`.
struct BracketedScrape {
  struct Reading {
    double seconds;
    double packets;
  };

  BracketedScrape(const Daemon& daemon, const Testpmd& testpmd, int port)
      : before{WorkerTime(testpmd.pid(), port + 1).first, testpmd.Received(port)},
        scrape(daemon.Metrics()),
        after{WorkerTime(testpmd.pid(), port + 1).first, testpmd.Received(port)} {}

  Reading before;
  Scrape scrape;
  Reading after;
};

// Checks a worker's figures against the brackets, and returns its cost for each packet.
double CheckedCost(const Daemon& daemon, const Testpmd& testpmd, int port) {
  const LabelMap worker = {{"thread", WorkerTime(testpmd.pid(), port + 1).second}};
  daemon.AwaitSeries("pmu_thread_cpu_seconds_per_packet", worker);
  const double stolen_before = StolenSeconds();
  const BracketedScrape first(daemon, testpmd, port);
  ::sleep(2);
  const BracketedScrape last(daemon, testpmd, port);
  // The exporter's clock includes stolen time, which the scheduler leaves out.
  const double stolen = StolenSeconds() - stolen_before;
  constexpr double kTick = 0.01;  // Both accounts are brought up to date at the kernel's ticks.
  const double least_packets = last.before.packets - first.after.packets;
  const double most_packets = last.after.packets - first.before.packets;
  EXPECT_THAT(last.scrape.Value("pmu_thread_packets_total", worker) -
                  first.scrape.Value("pmu_thread_packets_total", worker),
              AllOf(Ge(least_packets), Le(most_packets)));
  const double cost = last.scrape.Value("pmu_thread_cpu_seconds_per_packet", worker);
  EXPECT_GE(cost, 0.98 * (last.before.seconds - first.after.seconds - kTick) / most_packets);
  EXPECT_LE(cost, 1.02 * (last.after.seconds - first.before.seconds + stolen + 2 * kTick) /
                      least_packets);
  return cost;
}

TEST(Testpmd, EachWorkerGetsItsOwnCostAlsoAfterARestart) {
  SKIP_UNLESS_ROOT();
  Testpmd testpmd;
  testpmd.Start();
  Daemon daemon;
  daemon.Start(absl::StrCat(kEager, "window: 0s\ntargets:\n", testpmd.Target()));
  daemon.AwaitSeries("pmu_thread_cpu_seconds_per_packet");
  const std::array costs = {CheckedCost(daemon, testpmd, 0), CheckedCost(daemon, testpmd, 1)};
  EXPECT_GT(costs[1], 2 * costs[0]);

  // Every figure across the restart is checked, until both workers have had one again.
  std::atomic<bool> is_restarted = false;
  Worker watcher("watcher");
  watcher.Begin([&] {
    EXPECT_TRUE(Eventually(
        [&] {
          ::usleep(300'000);
          const bool is_after_restart = is_restarted;
          const auto samples = daemon.Metrics().Select("pmu_thread_cpu_seconds_per_packet");
          for (const auto& sample : samples)
            EXPECT_THAT(sample.value, AllOf(Ge(0), Le(100 * costs[1])));
          return is_after_restart && samples.size() == 2;
        },
        90));
  });
  testpmd.Kill();
  daemon.AwaitStatus("fwd", "packet-cost", "no_match");
  daemon.AwaitLog("packet source is down");
  testpmd.Start();
  is_restarted = true;
  watcher.Wait();
}

// Its socket is below a RUNTIME_DIRECTORY and a --file-prefix that the configuration does not name.
TEST(Testpmd, OnABondIsFoundByItselfAndCountedOnce) {
  SKIP_UNLESS_ROOT();
  Testpmd testpmd;
  testpmd.StartOnABond();
  const double at_start = testpmd.Received(2);
  Daemon daemon;
  const std::string workers = absl::StrCat("threads: {pid: ", testpmd.pid(),
                                           ", thread: '.*-worker.*'}, bundles: packet-cost");
  daemon.Start(absl::StrCat(kEager, "targets:\n  all: {", workers, ", packets: dpdk}\n  member: {",
                            workers, ", packets: {dpdk: {ports: net_null1}}}"));
  for (const auto& [target, port] : {std::pair{"all", 2}, {"member", 1}}) {
    const LabelMap labels = {{"target", target}};
    const auto total = [&] {
      return daemon.AwaitSeries("pmu_target_packets_total", labels)
          .Value("pmu_target_packets_total", labels);
    };
    const std::array first = {testpmd.Received(port), total(), testpmd.Received(port)};
    ::sleep(1);
    const std::array last = {testpmd.Received(port), total(), testpmd.Received(port)};
    EXPECT_THAT(last[1] - first[1], AllOf(Ge(last[0] - first[2]), Le(last[2] - first[0])))
        << target;
    EXPECT_LE(last[1], testpmd.Received(2) - at_start);
  }
}

}  // namespace
}  // namespace testing_support
