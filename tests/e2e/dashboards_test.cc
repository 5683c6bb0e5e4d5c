#include <gmock/gmock.h>

#include <mutex>

#include "absl/strings/str_replace.h"
#include "exporter/base/log.h"
#include "re2/re2.h"
#include "tests/support/cgroup.h"
#include "tests/support/fake_vpp.h"
#include "tests/support/prometheus.h"
#include "tests/support/served_rig.h"
#include "tests/support/subject.h"
#include "tests/support/workload.h"

// Every query of the dashboards and rules, against a real Prometheus with two hosts: the real
// exporter for what this machine can count, and the real code on a made-up Skylake for the rest.
namespace testing_support {
namespace {

using nlohmann::json;

class MadeUpHost {
 public:
  MadeUpHost() {
    exporter::SetLogLevel(exporter::Level::kError);
    rig_.pmu().general = 8;
    rig_.dir.Write("sys/bus/event_source/devices/uncore_iio_1/die0", "0000:17\n");
    rig_.AddThread(50, "app", 51, "w", 3);
    rig_.dir.Write("sys/fs/cgroup/cgroup.procs", "");
    const std::string uid(32, '1');
    rig_.dir.Write("var/log/pods/shop_web_" + uid + "/app/0.log", "");
    for (const auto& [cpu, name] : {std::pair{2, "pod" + uid}, {3, "ssh.service"}}) {
      rig_.dir.Write("sys/fs/cgroup/" + name + "/cgroup.procs", "");
      rig_.kernel.running_cgroups[cpu] = rig_.dir / ("sys/fs/cgroup/" + name);
    }
    rig_.kernel.per_tick = [this](const FakeEvent& event) {
      return event.config == 0x3c ? cycles_ : 100 + event.config % 89;
    };
    rig_.SetKernelPackets({0, 0, 0, 0});
    rig_.AddThread(60, "vpp_main", 61, "vpp_wk_0", 3);
    rig_.dir.Write("proc/cpuinfo",
                   "bogomips : 4000\n" + pmu::ReadFile(rig_.dir / "proc/cpuinfo").value());
    Forward();
    rig_.Configure(R"(min_interval: 0s
targets:
  host: {cpus: 0-1, packets: kernel, bundles: [inst-and-clock, core-power, topdown, cache-hierarchy, backend-memory, frontend-latency]}
  app: {threads: {process: app}, bundles: inst-and-clock}
  pods: {cgroups: "*", exclude_cpus: 0-1, bundles: [inst-and-clock, cache-hierarchy]}
  capped: {cpus: 0-1, max_instances: 1, bundles: scheduler}
  router: {threads: {process: vpp_main}, packets: {vpp: {socket: vpp}}, bundles: [worker-load, core-noise]}
  graph: {nodes: {vpp: {socket: vpp}}, bundles: worker-load}
  sockets: {uncore: all, bundles: [memory-bandwidth, energy, pcie-bandwidth, ddio, socket-links, numa-reads]})");
    server_.emplace(rig_, [this](const exporter::HttpRequest& /*request*/) {
      rig_.kernel.Sleep(std::chrono::milliseconds(60));
      packets_ += 500;
      rig_.SetKernelPackets({packets_, packets_, 0, 0});
      Forward();
    });
  }

  // Packets get dearer, and a thread ends.
  void GoWrong() {
    const std::unique_lock lock = server_->Pause();
    cycles_ *= 100;
    graph_.nodes[1].clocks += 1'000'000'000'000;
    rig_.RemoveThread(50, 51);
    rig_.collector.Discover();
  }

  std::string address() const { return server_->address().Text(); }

 private:
  // Ten seconds of a VPP at 2 GHz, in which a million packets come and some are lost.
  void Forward() {
    graph_.Refresh({{"dpdk-input", 9'000'000, 1'000'000, 5000},
                    {"ip4-lookup", 9000, 1'000'000, 2'000'000'000}});
    graph_.missed[1][0] += 5000;
    vpp_.Overwrite(SegmentBuilder({"eth0"}, {{0}, {graph_.nodes[0].vectors}}, 4, graph_).bytes);
  }

  Rig rig_{"skylake-sp"};
  SegmentGraph graph_{.missed = {{0}, {0}}};
  FakeVpp vpp_{rig_.dir / "vpp", std::string(1 << 16, '\0')};
  std::uint64_t cycles_ = 1000;
  std::uint32_t packets_ = 0;
  std::optional<ServedRig> server_;
};

using Variables = std::map<std::string, std::string>;

// Every choice of values that Grafana could offer, each variable depending on those before it.
std::vector<Variables> Choices(const Prometheus& prometheus, const json& dashboard) {
  std::vector<Variables> choices = {{{"$__rate_interval", "1m"}, {"$earlier", "1s"}}};
  for (const json& variable : dashboard["templating"]["list"]) {
    std::string selector;
    std::string label;
    if (!RE2::FullMatch(variable["query"].get<std::string>(), R"(label_values\((.*), (\w+)\))",
                        &selector, &label))
      continue;
    std::vector<Variables> longer;
    for (const Variables& choice : choices) {
      for (const json& series : prometheus.Query(absl::StrCat(
               "count by (", label, ") (", absl::StrReplaceAll(selector, choice), ")"))) {
        longer.emplace_back(choice)["$" + variable["name"].get<std::string>()] =
            series["metric"][label];
      }
    }
    choices = longer;
  }
  return choices;
}

void ExpectEveryPanelToHaveData(const Prometheus& prometheus, const std::string& name) {
  const json dashboard =
      json::parse(pmu::ReadFile(PMU_SOURCE_DIR "/deploy/grafana/dashboards/" + name).value());
  EXPECT_EQ(dashboard["templating"]["list"][0]["type"], "datasource");
  const std::vector<Variables> choices = Choices(prometheus, dashboard);
  for (const json& panel : dashboard["panels"]) {
    for (const char* field :
         {"/description", "/fieldConfig/defaults/unit", "/fieldConfig/defaults/noValue"}) {
      EXPECT_NE(panel.value(json::json_pointer(field), ""), "") << panel["title"] << field;
    }
    for (const json& target : panel["targets"]) {
      const bool has_data =
          std::any_of(choices.begin(), choices.end(), [&](const Variables& choice) {
            const json result =
                prometheus.Query(absl::StrReplaceAll(target["expr"].get<std::string>(), choice));
            return !result.empty() &&
                   std::isfinite(std::stod(result[0]["value"][1].get<std::string>()));
          });
      EXPECT_TRUE(has_data) << name << ": " << panel["title"] << ": " << target["expr"];
    }
  }
}

TEST(Dashboards, EveryPanelAndRuleReturnsData) {
  SKIP_UNLESS_ROOT();
  const Cgroup cgroup("shown");
  Worker sender("sender");
  Daemon daemon;
  // Stands in for the hardware on the real path of regions, which has no seam.
  daemon.AddBundle("mine",
                   "counters: {cycles: task-clock, instructions: cpu-clock, l3_misses: "
                   "faults}\nmetrics: {own: cycles / seconds}");
  daemon.Start(absl::StrCat(
      kEager, RegionsOf("packet-cost, mine"),
      "  host: {cpus: all, bundles: [core-power, scheduler, page-faults]}\n",
      "  own: {threads: {thread: sender}, packets: {interfaces: lo}, bundles: [packet-cost, "
      "scheduler, page-faults, mine]}\n",
      "  tests: {processes: {pid: ", ::getpid(), "}, bundles: [mine, scheduler, page-faults]}\n",
      "  gone: {threads: {thread: none}, packets: {vpp: {socket: none}}, bundles: packet-cost}\n",
      "  pods: {cgroups: ", cgroup.name, ", bundles: [scheduler, page-faults]}"));
  const Subject subject(daemon, "busy");
  daemon.WriteConfig("broken");
  ASSERT_FALSE(daemon.Reload());
  MadeUpHost made_up;
  Prometheus prometheus;
  prometheus.Start(absl::StrCat(
      "global: {scrape_interval: 250ms, evaluation_interval: 250ms}\n",
      "rule_files: [" PMU_SOURCE_DIR "/deploy/prometheus/rules.yaml]\n",
      "scrape_configs: [{job_name: pmu, static_configs: [{targets: ['127.0.0.1:", daemon.port,
      "', '", made_up.address(), "']}]}]"));
  ASSERT_TRUE(
      Eventually([&] { return prometheus.Value("min(count_over_time(up[1m]))") >= 20; }, 60));
  const std::vector<std::string> names =
      pmu::ListDirectory(PMU_SOURCE_DIR "/deploy/grafana/dashboards");
  EXPECT_EQ(names.size(), 5);
  for (const std::string& name : names) ExpectEveryPanelToHaveData(prometheus, name);
  EXPECT_THAT(
      Choices(
          prometheus,
          json::parse(
              pmu::ReadFile(PMU_SOURCE_DIR "/deploy/grafana/dashboards/explorer.json").value())),
      testing::Contains(testing::Contains(testing::Pair("$metric", "pmu_region_own"))));

  const json workloads = json::parse(
      pmu::ReadFile(PMU_SOURCE_DIR "/deploy/grafana/dashboards/workloads.json").value());
  std::set<std::string> ranked;
  for (const json& series : prometheus.Query(
           absl::StrReplaceAll(workloads["panels"][0]["targets"][0]["expr"].get<std::string>(),
                               {{"$instance", ".*"}, {"$__rate_interval", "1m"}})))
    ranked.insert(series["metric"]["workload"].get<std::string>());
  EXPECT_THAT(ranked, testing::ElementsAre("shop/web", "ssh.service"));

  made_up.GoWrong();
  std::set<std::string> silent;
  std::set<std::string> seen;
  EXPECT_TRUE(Eventually([&] {
    silent.clear();
    const json rules = prometheus.Api("rules");
    for (const json& group : rules["data"]["groups"]) {
      for (const json& rule : group["rules"]) {
        if (!prometheus.Query(rule["query"]).empty()) seen.insert(rule["name"].get<std::string>());
        if (!seen.contains(rule["name"])) silent.insert(rule["name"].get<std::string>());
      }
    }
    return silent.empty();
  })) << testing::PrintToString(silent);
  EXPECT_EQ(seen.size(), 33);
}

TEST(Rules, TheGuidesQueryForAProgramsOwnPacketCountJoinsTwoExporters) {
  std::string query;
  ASSERT_TRUE(RE2::PartialMatch(pmu::ReadFile(PMU_SOURCE_DIR "/docs/packets.md").value(),
                                "(?s)```promql\n(.*?)```", &query));
  const TempDir dir;
  const std::string file =
      dir.Write("test.yaml", absl::StrCat(R"(tests:
- interval: 1m
  input_series:
  - {series: 'pmu_thread_cycles_total{instance="a:10180",target="app",bundle="inst-and-clock",thread="x"}', values: 0+9000x9}
  - {series: 'pmu_thread_cycles_total{instance="a:10180",target="app",bundle="inst-and-clock",thread="y"}', values: 0+6000x9}
  - {series: 'my_proxy_received_packets_total{instance="a:9000"}', values: 0+30x9}
  promql_expr_test:
  - {eval_time: 9m, exp_samples: [{labels: '{host="a"}', value: 500}], expr: )",
                                          json("round(" + query + ")").dump(), "}"));
  const Finished run = RunToEnd({"promtool", "test", "rules", file});
  EXPECT_EQ(run.status, 0) << run.out << run.err;
}

TEST(Rules, FireAndStayQuietAsPromtoolExpects) {
  const Finished run =
      RunToEnd({"promtool", "test", "rules", PMU_SOURCE_DIR "/tests/deploy/rules_test.yaml"});
  EXPECT_EQ(run.status, 0) << run.out << run.err;
}

}  // namespace
}  // namespace testing_support
