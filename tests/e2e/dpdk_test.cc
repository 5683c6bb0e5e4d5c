#include <gmock/gmock.h>

#include "absl/strings/str_split.h"
#include "exporter/discover/processes.h"
#include "tests/support/daemon.h"
#include "tests/support/testpmd.h"

namespace testing_support {
namespace {

// The CPU time of the worker with this lcore, and its name, from /proc.
std::pair<double, std::string> WorkerTime(pid_t pid, int lcore) {
  for (const exporter::TaskEntry& task :
       exporter::ListTasks(absl::StrCat("/proc/", pid, "/task"))) {
    const std::string path = absl::StrCat("/proc/", pid, "/task/", task.id);
    const std::string name = pmu::ReadValue(path + "/comm");
    if (name.find("worker") == std::string::npos || !name.ends_with(absl::StrCat(lcore))) continue;
    const std::vector<std::string> stat = absl::StrSplit(pmu::ReadValue(path + "/stat"), ' ');
    return {
        (std::stod(stat[13]) + std::stod(stat[14])) / static_cast<double>(::sysconf(_SC_CLK_TCK)),
        name};
  }
  throw std::runtime_error("no such worker");
}

TEST(Testpmd, EachWorkerGetsItsOwnCostAlsoAfterARestart) {
  SKIP_UNLESS_ROOT();
  Testpmd testpmd;
  testpmd.Start();
  Daemon daemon;
  daemon.Start(absl::StrCat(kEager, "window: 0s\ntargets:\n", testpmd.Target()));
  daemon.AwaitSeries("pmu_thread_cpu_seconds_per_packet");
  std::array<double, 2> costs{};
  for (const int port : {0, 1}) {
    const auto [time_before, name] = WorkerTime(testpmd.pid(), port + 1);
    const LabelMap worker = {{"thread", name}};
    const double before = testpmd.Received(port);
    const double first = daemon.Metrics().Value("pmu_thread_packets_total", worker);
    EXPECT_THAT(first, testing::AllOf(testing::Ge(before), testing::Le(testpmd.Received(port))));
    ::sleep(2);
    costs.at(port) = daemon.Metrics().Value("pmu_thread_cpu_seconds_per_packet", worker);
    const double expected = (WorkerTime(testpmd.pid(), port + 1).first - time_before) /
                            (testpmd.Received(port) - before);
    EXPECT_NEAR(costs.at(port), expected, expected / 10);
    std::cout << name << ": " << costs.at(port) << " s a packet; from /proc " << expected << "\n";
  }
  EXPECT_GT(costs[1], 2 * costs[0]);

  std::atomic<bool> is_back = false;
  Worker watcher("watcher");
  watcher.Begin([&] {
    for (; !is_back; ::usleep(300'000)) {
      for (const auto& sample : daemon.Metrics().Select("pmu_thread_cpu_seconds_per_packet")) {
        EXPECT_THAT(sample.value, testing::AllOf(testing::Ge(0), testing::Lt(100 * costs[1])));
      }
    }
  });
  testpmd.Kill();
  daemon.AwaitLog("packet source is down");
  testpmd.Start();
  ::sleep(1);
  is_back = true;
  watcher.Wait();
  daemon.Await([](const Scrape& scrape) {
    return scrape.Select("pmu_thread_cpu_seconds_per_packet").size() == 2;
  });
}

}  // namespace
}  // namespace testing_support
