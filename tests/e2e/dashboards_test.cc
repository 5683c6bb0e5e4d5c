#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "absl/strings/str_replace.h"
#include "re2/re2.h"
#include "tests/support/dashboard_hosts.h"

// Gathers the exporter's series from several hosts, and hands them to the checks in
// deploy/grafana/check, which need Grafana's packages and so are in TypeScript.
namespace testing_support {
namespace {

// Each sample of the later scrape. A counter also has its rise in a second.
nlohmann::json SeriesWithRates(const Scrape& earlier, const Scrape& later, double seconds) {
  std::map<std::pair<std::string, LabelMap>, double> before;
  for (const Scrape::Sample& sample : earlier.samples())
    before[{sample.name, sample.labels}] = sample.value;
  nlohmann::json all = nlohmann::json::array();
  for (const auto& [name, labels, value] : later.samples()) {
    if (!name.starts_with("pmu_")) continue;
    all.push_back({{"name", name}, {"labels", labels}, {"value", value}});
    if (RE2::PartialMatch(name, "_(total|count|bucket)$"))
      all.back()["rate"] = (value - before[{name, labels}]) / seconds;
  }
  return all;
}

nlohmann::json SeriesOfMadeUpHost(const std::string& tree, const std::string& config) {
  MadeUpHost host(tree, config);
  const auto scrape = [&] {
    host.Work();
    return host.rig.After(1);  // Scrapes within min_interval would share one reading.
  };
  scrape();
  const Scrape earlier = scrape();
  return SeriesWithRates(earlier, scrape(), 1 + MadeUpHost::kWorkSeconds);
}

nlohmann::json SeriesOfLiveHost() {
  const LiveHost live;
  const double start = SecondsOf(CLOCK_MONOTONIC);
  const Scrape earlier = live.daemon.AwaitSeries("pmu_region_own");
  const Scrape later = live.daemon.Await([&](const Scrape& scrape) {
    const auto rose = [&](const char* name, const LabelMap& labels = {}) {
      return scrape.Sum(name, labels) > earlier.Sum(name, labels);
    };
    // The scheduler's time of a thread that keeps its CPU rises only at a tick.
    return rose("pmu_thread_used_seconds_total") && rose("pmu_region_cycles_total") &&
           rose("pmu_target_packets_total") && rose("pmu_process_cycles_total") &&
           rose("pmu_thread_cycles_total", {{"thread", "busy"}}) && scrape.Has("pmu_region_own");
  });
  return SeriesWithRates(earlier, later, SecondsOf(CLOCK_MONOTONIC) - start);
}

TEST(Dashboards, PassTheChecksWithGrafanasPackages) {
  SKIP_UNLESS_ROOT();
  const std::string grafana = PMU_SOURCE_DIR "/deploy/grafana";
  const std::string checks = grafana + "/built/check/main.js";
  if (!std::filesystem::exists(checks)) GTEST_SKIP() << "run deploy/grafana/prepare.sh first";
  nlohmann::json hosts = {
      {"live", SeriesOfLiveHost()},
      {"skylake", SeriesOfMadeUpHost("skylake-sp", MadeUpHost::kEverything)},
      {"default", SeriesOfMadeUpHost("no-pmu", "")},
  };
  for (const std::string name : {"kernel-forwarding", "kubernetes", "kvm", "systemd", "vpp"}) {
    const std::string example =
        pmu::ReadFile(PMU_SOURCE_DIR "/config/examples/" + name + ".yaml").value();
    hosts[name] = SeriesOfMadeUpHost(
        "no-pmu", absl::StrReplaceAll(example, {{"/run/vpp/stats.sock", "vpp"}}));
  }
  const TempDir dir;
  const Finished run =
      RunToEnd({"node", checks, grafana + "/dashboards", dir.Write("hosts.json", hosts.dump()),
                absl::StrCat("127.0.0.1:", FreePort())});
  EXPECT_EQ(run.status, 0) << run.out << run.err;
  EXPECT_THAT(run.out, testing::ContainsRegex("pass [1-9]"));
}

}  // namespace
}  // namespace testing_support
