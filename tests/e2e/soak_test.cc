#include <gmock/gmock.h>

#include <list>
#include <random>

#include "pmu/base/files.h"
#include "tests/support/cgroup.h"
#include "tests/support/subject.h"
#include "tests/support/testpmd.h"

// PMU_EXPORTER_SOAK_SECONDS sets how long it goes on.
namespace testing_support {
namespace {

class Soak : public testing::Test {
 protected:
  std::string Config(const std::string& more_bundles) const {
    return absl::StrCat(
        kEager, "window: 1s\n", RegionsOf("page-faults" + more_bundles), testpmd.Target(),
        "  host: {cpus: all, packets: kernel, bundles: [page-faults", more_bundles, "]}\n",
        "  pool: {threads: {thread: 'soak-.*'}, bundles: [page-faults", more_bundles, "]}\n",
        "  pods: {cgroups: '", Cgroup::Prefix(), "*', bundles: page-faults}\n");
  }

  // Names are never used again once their last bearer has gone, as their series would then rightly
  // start anew. Threads named soak-pool and the steady subject stay throughout.
  void Disturb() {
    const auto churn = [this](auto& list, std::size_t most, auto&&... arguments) {
      if (list.size() >= 1 + random() % most) list.pop_front();
      list.emplace_back(arguments...);
    };
    const std::string name = absl::StrCat(++serial);
    switch (random() % 11) {
      case 0:
        churn(threads, 30, random() % 2 == 0 ? "soak-pool" : "soak-" + name);
        return threads.back().Do([] { TouchNewPages(50); });
      case 1:
        churn(cgroups, 10, name);
        return cgroups.back().Run([] { TouchNewPages(50); });
      case 2:
        return churn(subjects, 4, daemon, "misuse", Subject::Start::kAtOnce);
      case 3: {
        daemon.WriteConfig(Config(random() % 2 == 0 ? ", scheduler" : ""));
        const std::size_t logged = daemon.log().size();
        ASSERT_EQ(daemon.Command({"reload"}).status, 0);
        ASSERT_TRUE(
            Eventually([&] { return daemon.log().find("reloaded", logged) != std::string::npos; }));
        return;
      }
      case 4:
        daemon.WriteConfig(Config(", nothing"));
        ASSERT_FALSE(daemon.Reload());
        return;
      case 5:
        ASSERT_EQ(daemon.Command({"stop"}).status + daemon.Command({"start"}).status, 0);
        return;
      case 6:
        ASSERT_EQ(daemon.Command({"set", "bundle", "scheduler", "--target", "pool"}).status +
                      daemon.Command({"reset"}).status,
                  0);
        return;
      case 7:
        if (serial % 4 != 0) return;
        testpmd.Kill();
        // Until its workers' series have gone.
        daemon.AwaitStatus("fwd", "packet-cost", "no_match");
        ++restarts;
        return testpmd.Start();
      case 8: {
        if (serial % 3 != 0) return;  // It takes seconds under ThreadSanitizer.
        const char* target = std::array{"pods", "pool", "r"}[random() % 3];
        const Finished explained =
            daemon.Command({"explain", "--target", target, "--duration=100ms"});
        ASSERT_EQ(explained.status, 0) << explained.err;
        return;
      }
      default:
        ASSERT_EQ(daemon.Command({"show", "statistics"}).status, 0);
        ASSERT_EQ(Get(daemon.port, "/api/v1/status").status, 200);
    }
  }

  // Parsing a scrape fails the test on a doubled series.
  void WatchUntil(const std::atomic<bool>& is_over) {
    std::map<std::pair<std::string, LabelMap>, double> highest;
    for (int era = 0; !is_over && !HasFailure(); ++scrapes) {
      const int before = restarts;
      const Scrape scrape = daemon.Metrics();
      if (std::exchange(era, before) != before)
        std::erase_if(highest,
                      [](auto& entry) { return entry.first.second.at("target") == "fwd"; });
      for (const Scrape::Sample& sample : scrape.samples()) {
        const auto label = [&](const char* key) {
          return sample.labels.contains(key) ? sample.labels.at(key) : "";
        };
        // A bundle that a reload takes away loses its totals, and all short subjects have one name.
        if (!sample.name.ends_with("_total") || label("target").empty() ||
            label("bundle") == "scheduler" || label("thread") == "probe_subject")
          continue;
        if (label("target") == "fwd" && restarts != before) continue;
        double& known = highest[{sample.name, sample.labels}];
        EXPECT_GE(sample.value, known) << sample.name << testing::PrintToString(sample.labels);
        known = sample.value;
      }
    }
  }

  struct Use {
    std::size_t descriptors;
    double megabytes;
  };

  Use AtRest() {
    threads.clear();
    cgroups.clear();
    subjects.clear();
    daemon.WriteConfig(Config(""));
    EXPECT_TRUE(daemon.Reload());
    daemon.AwaitSeries("pmu_thread_cpu_seconds_per_packet");
    daemon.AwaitSeries("pmu_region_calls_total", {{"thread", "busy"}});
    ::sleep(1);
    const std::string process = absl::StrCat("/proc/", daemon.process->pid());
    std::size_t descriptors = SIZE_MAX;  // The least, as discovery holds some for a moment.
    for (int i = 0; i < 20; ++i, ::usleep(7000))
      descriptors = std::min(descriptors, pmu::ListDirectory(process + "/fd").size());
    return {descriptors,
            std::stod(pmu::FieldOf(pmu::ReadValue(process + "/status"), "VmRSS")) / 1024};
  }

  void DisturbFor(double seconds) {
    std::atomic<bool> is_over = false;
    std::thread watcher([&] { WatchUntil(is_over); });
    const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
    while (std::chrono::steady_clock::now() < end && !HasFailure()) Disturb();
    is_over = true;
    watcher.join();
  }

  std::mt19937 random{17};
  int serial = 0;
  int scrapes = 0;
  std::atomic<int> restarts = 0;
  Testpmd testpmd;
  Daemon daemon;
  std::list<Worker> threads;
  std::list<Cgroup> cgroups;
  std::list<Subject> subjects;
};

TEST_F(Soak, NothingFallsIsDoubledOrLeaks) {
  SKIP_UNLESS_ROOT();
  const char* asked = std::getenv("PMU_EXPORTER_SOAK_SECONDS");
  const Worker pool("soak-pool");
  testpmd.Start();
  daemon.Start(Config(""));
  const Subject steady(daemon, "busy");
  DisturbFor(4);  // Each HTTP worker and each path touches its memory once.
  const Use before = AtRest();
  DisturbFor(asked != nullptr ? std::stod(asked) : 8);
  const Use after = AtRest();
  std::cout << serial << " disturbances, " << restarts << " restarts of the dataplane, " << scrapes
            << " scrapes; descriptors " << before.descriptors << " -> " << after.descriptors
            << ", MB " << before.megabytes << " -> " << after.megabytes << "\n";
  EXPECT_EQ(after.descriptors, before.descriptors);
  // The sanitizers keep what is freed.
  if (!ProgramsHaveAsan() && std::getenv("TSAN_OPTIONS") == nullptr) {
    EXPECT_LT(after.megabytes, before.megabytes + 2);
  }
}

// `stop` and `start` each load the BPF program again, without the lock that scrapes hold. With one
// small target, scrapes come often enough for ThreadSanitizer to catch a race with the loading.
TEST_F(Soak, ScrapesGoOnWhileTheBpfProgramLoads) {
  SKIP_UNLESS_ROOT();
  const Cgroup pod("pod");
  daemon.Start(absl::StrCat(kEager, "targets:\n  pods: {cgroups: '", Cgroup::Prefix(),
                            "*', method: bpf, bundles: page-faults}\n"));
  const std::jthread scraper([&](const std::stop_token& stop) {
    while (!stop.stop_requested() && !HasFailure())
      EXPECT_EQ(Get(daemon.port, "/metrics").status, 200);
  });
  for (int round = 0; round < 4; ++round) {
    ASSERT_EQ(daemon.Command({"stop"}).status, 0);
    ASSERT_EQ(daemon.Command({"start"}).status, 0);
  }
  EXPECT_EQ(daemon.Metrics().Status("pods", "page-faults"), "ok");
}

}  // namespace
}  // namespace testing_support
