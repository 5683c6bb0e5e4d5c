#include <gmock/gmock.h>
#include <zlib.h>

#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "tests/support/fake_vpp.h"
#include "tests/support/rig.h"

namespace testing_support {
namespace {

using nlohmann::json;

// Plays captures of a real VPP, which are 2 s apart, to the real collector. It returns a scrape
// after each. `ran` gives the share of its core that the worker had before a capture.
std::vector<Scrape> Replay(const std::string& name, const std::function<double(std::size_t)>& ran,
                           bool polls = true) {
  Rig host("zen4");
  host.AddThread(50, "vpp_main", 51, "vpp_wk_0", 1);
  host.dir.Write("proc/cpuinfo",
                 "bogomips : 5192\n" + pmu::ReadFile(host.dir / "proc/cpuinfo").value());
  std::optional<FakeVpp> vpp;
  std::vector<Scrape> scrapes;
  const std::string folder = TestData("vpp/load/" + name + "/");
  for (const std::string& file : pmu::ListDirectory(folder)) {
    const std::string packed = pmu::ReadFile(folder + file, 8 << 20).value();
    std::string segment(32 << 20, '\0');
    uLongf size = segment.size();
    EXPECT_EQ(::uncompress(reinterpret_cast<Bytef*>(segment.data()), &size,
                           reinterpret_cast<const Bytef*>(packed.data()), packed.size()),
              Z_OK);
    segment.resize(size);
    host.kernel.Sleep(std::chrono::seconds(2));
    host.SetCpuShare(50, 51, ran(scrapes.size()), polls ? 1 - ran(scrapes.size()) : 0);
    if (vpp) {
      vpp->Overwrite(segment);
    } else {
      vpp.emplace(host.dir / "s", segment);
      host.Configure(
          "window: 1s\ntargets:\n  g: {nodes: {vpp: {socket: s}}, bundles: worker-load}\n"
          "  t: {threads: {process: vpp_main}, packets: {vpp: {socket: s}}, bundles: worker-load}");
    }
    scrapes.push_back(host.After(0));
    EXPECT_EQ(scrapes.back().Value("pmu_packet_source_up", {{"target", "t"}}), 1) << file;
    EXPECT_EQ(scrapes.back().Status("t", "worker-load"), "ok") << file;
  }
  return scrapes;
}

// The second refresh at each rate of the sweep.
struct Sweep {
  double Of(std::size_t step, const char* field) const { return steps[step][field]; }
  double Gauge(std::size_t step, const std::string& name) const {
    return scrapes[2 * step + 1].Value("pmu_thread_" + name);
  }
  double InAMinute(std::size_t step, const std::string& name) const {
    return 30 * (Gauge(step, name) - scrapes[2 * step].Value("pmu_thread_" + name));
  }

  // A worker that is at one step for 45 minutes, and then at another for 25.
  void AddSeries(json& series, const std::string& instance, std::size_t first, std::size_t second,
                 double later_cost = 1) const {
    const auto add = [&](const std::string& name, const std::string& values) {
      const char* bundle = name == "packets_total" ? "" : R"(,bundle="worker-load")";
      series.push_back({{"series", absl::StrFormat(R"(pmu_thread_%s{instance="%s",thread="w"%s})",
                                                   name, instance, bundle)},
                        {"values", values}});
    };
    for (const std::string name : {"work_ticks", "loop_ticks", "wait_ticks", "polls", "packets"}) {
      const double before = InAMinute(first, name + "_total");
      const double after =
          InAMinute(second, name + "_total") * (name == "work_ticks" ? later_cost : 1);
      add(name + "_total", absl::StrFormat("0+%.0fx44 %.0f+%.0fx25", before, 45 * before, after));
    }
    add("packets_per_poll", absl::StrFormat("%fx44 %fx25", Gauge(first, "packets_per_poll"),
                                            Gauge(second, "packets_per_poll")));
  }

  const json steps = json::parse(pmu::ReadFile(TestData("vpp/load/sweep.json")).value());
  const std::vector<Scrape> scrapes =
      Replay("sweep", [this](std::size_t capture) { return Of(capture / 2, "thread_cpu_share"); });
};

// Expects the shipped rules to raise the alert for just these instances.
void ExpectAlerts(const json& series, const std::string& alert,
                  const std::vector<std::string>& instances) {
  json samples = json::array();
  for (const std::string& instance : instances)
    samples.push_back({{"labels", "{instance='" + instance + "'}"}, {"value", 1}});
  const json query = {
      {"expr", "count by (instance) (max_over_time(ALERTS{alertstate='firing',alertname='" + alert +
                   "'}[2h]))"},
      {"eval_time", "70m"},
      {"exp_samples", samples}};
  const json test = {
      {"interval", "1m"}, {"input_series", series}, {"promql_expr_test", json::array({query})}};
  const json file = {{"rule_files", json::array({PMU_SOURCE_DIR "/deploy/prometheus/rules.yaml"})},
                     {"tests", json::array({test})}};
  const TempDir dir;
  const Finished run = RunToEnd({"promtool", "test", "rules", dir.Write("test.yaml", file.dump())});
  EXPECT_EQ(run.status, 0) << run.out << run.err;
}

TEST(VppSweep, HasALoadThatRisesToWhatTheThreadRanAndThenOnlyLargerBatches) {
  SKIP_WITHOUT_TEST_DATA("vpp");
  const Sweep sweep;
  double busy_before = 0;
  for (std::size_t step = 0; step < sweep.steps.size(); ++step) {
    SCOPED_TRACE(sweep.Of(step, "offered_mpps"));
    const double busy = sweep.Gauge(step, "load_ratio") / sweep.Of(step, "thread_cpu_share");
    const double found = 1 - sweep.Of(step, "empty_polls");
    EXPECT_GT(busy, busy_before - 0.03);
    EXPECT_LE(busy, 1.001);
    // The first step times an empty poll, which tells the other steps' true loads.
    const double empty_polls = sweep.InAMinute(step, "polls_total") / 60 * (1 - found) / found;
    const double truth = sweep.Of(step, "internal_nodes_share") +
                         sweep.Of(step, "input_node_share") - 29.7e-9 * empty_polls;
    if (step > 0) {
      EXPECT_NEAR(busy, std::min(truth, 0.99), 0.04);
      EXPECT_NEAR(
          sweep.Gauge(step, "packets_per_poll") * found / sweep.Of(step, "packets_per_call"), 1,
          0.01);
    }
    busy_before = busy;
  }
}

TEST(VppSweep, RaisesTheAlertBeforeAnyLossAndNotWhileHalfAsMuchAgainFits) {
  SKIP_WITHOUT_TEST_DATA("vpp");
  const Sweep sweep;
  json series;
  std::vector<std::string> overloaded;
  for (std::size_t step = 0; step < sweep.steps.size(); ++step) {
    const double rate = sweep.Of(step, "offered_mpps");
    if (rate <= 8 || rate >= 8.6) sweep.AddSeries(series, absl::StrCat(rate), step, step);
    if (rate >= 8.6) overloaded.push_back(absl::StrCat(rate));
  }
  ExpectAlerts(series, "PmuWorkerOverloaded", overloaded);
}

TEST(VppSweep, RaisesNoAlertOnItsCostForAnyChangeOfTraffic) {
  SKIP_WITHOUT_TEST_DATA("vpp");
  const Sweep sweep;
  json series;
  for (std::size_t first = 0; first < sweep.steps.size(); ++first) {
    for (std::size_t second = 0; second < sweep.steps.size(); ++second)
      sweep.AddSeries(series, absl::StrCat(first, " to ", second), first, second);
  }
  sweep.AddSeries(series, "dearer", 1, 1, /*later_cost=*/1.5);
  ExpectAlerts(series, "PmuCyclesPerPacketRose", {"dearer"});
}

TEST(VppLoadCaptures, GiveASleepingWorkerItsCpuTimeAndNoFalseDrops) {
  SKIP_WITHOUT_TEST_DATA("vpp");
  const auto light = [](std::size_t) { return 0.014; };
  const Scrape bursts = Replay("interrupt_bursts", light, /*polls=*/false).back();
  EXPECT_NEAR(bursts.Value("pmu_thread_load_ratio"), 0.014, 0.002);
  EXPECT_NEAR(bursts.Value("pmu_thread_packets_per_poll"), 61, 3);
  for (const Scrape& scrape : Replay("afpacket_drops", light, /*polls=*/false))
    EXPECT_FALSE(scrape.Has("pmu_thread_dropped_packets_total"));
}

TEST(VppLoadCaptures, CorrectANewNodeThatVppCountsTwice) {
  SKIP_WITHOUT_TEST_DATA("vpp");
  const std::vector<Scrape> scrapes = Replay("new_node", [](std::size_t) { return 1; });
  const auto packets = [&](const char* node) {
    return scrapes.back().Value("pmu_region_packets_total", {{"code_region", node}}) -
           scrapes[scrapes.size() - 2].Value("pmu_region_packets_total", {{"code_region", node}});
  };
  EXPECT_NEAR(packets("ip4-rx-urpf-strict") / packets("ip4-input"), 1, 0.001);
}

}  // namespace
}  // namespace testing_support
