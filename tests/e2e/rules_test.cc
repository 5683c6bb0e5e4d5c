#include <gmock/gmock.h>

#include <mutex>

#include "re2/re2.h"
#include "tests/support/dashboard_hosts.h"
#include "tests/support/prometheus.h"
#include "tests/support/served_rig.h"

namespace testing_support {
namespace {

using nlohmann::json;

void ExpectTheGuidesQueriesToReturnData(const Prometheus& prometheus) {
  const std::string folder = PMU_SOURCE_DIR "/docs/guides/";
  int queries = 0;
  for (const std::string& name : pmu::ListDirectory(folder)) {
    const std::string page = pmu::ReadFile(folder + name).value();
    re2::StringPiece rest(page);
    // Those that follow a comment are for the staged incidents.
    for (std::string query; RE2::FindAndConsume(&rest, "(?s)\n\n```promql\n(.*?)```", &query);
         ++queries) {
      // A query that looks for a fault finds none here, so it is asked without its threshold.
      RE2::Replace(&query, R"( [<>] [\d.]+\n$)", "");
      EXPECT_TRUE(Eventually([&] { return !prometheus.Query(query).empty(); }))
          << name << ": " << query;
    }
  }
  EXPECT_GT(queries, 0);
}

// A real Prometheus scrapes the real exporter for what this machine can count, and the real code on
// a made-up Skylake for the rest.
TEST(Rules, EachReturnsDataFromTheExportersSeries) {
  SKIP_UNLESS_ROOT();
  const LiveHost live;
  MadeUpHost made_up("skylake-sp", MadeUpHost::kEverything);
  ServedRig server(made_up.rig, [&](const exporter::HttpRequest& /*request*/) { made_up.Work(); });
  Prometheus prometheus;
  prometheus.Start(absl::StrCat(
      "global: {scrape_interval: 250ms, evaluation_interval: 250ms}\n",
      "rule_files: [" PMU_SOURCE_DIR "/deploy/prometheus/rules.yaml]\n",
      "scrape_configs: [{job_name: pmu, static_configs: [{targets: ['127.0.0.1:", live.daemon.port,
      "', '", server.address().Text(), "']}]}]"));
  ASSERT_TRUE(
      Eventually([&] { return prometheus.Value("min(count_over_time(up[1m]))") >= 20; }, 60));

  {
    const std::unique_lock lock = server.Pause();
    made_up.GoWrong();
  }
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
  EXPECT_EQ(seen.size(), 46);
  ExpectTheGuidesQueriesToReturnData(prometheus);
}

TEST(Rules, TheManualsQueryForAProgramsOwnPacketCountJoinsTwoExporters) {
  std::string query;
  ASSERT_TRUE(RE2::PartialMatch(pmu::ReadFile(PMU_SOURCE_DIR "/docs/dataplanes.md").value(),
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
