#include <gmock/gmock.h>

#include "exporter/base/json.h"
#include "exporter/serve/status_json.h"
#include "tests/support/fake_vpp.h"
#include "tests/support/rig.h"

namespace exporter {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing_support::Rig;

Json StatusAfter(Rig& rig, double seconds) {
  rig.kernel.Sleep(pmu::Nanos(static_cast<std::int64_t>(seconds * 1e9)));
  return ParseJson(StatusJson(*rig.collector.Read()));
}

// For each row of the first target that has the metric, its reason, or "value".
std::vector<std::string> ReasonsFor(const Json& status, const std::string& metric) {
  std::vector<std::string> reasons;
  for (const Json& bundle : status["targets"][0]["bundles"]) {
    for (const Json& table : bundle["tables"]) {
      for (std::size_t i = 0; i < table["metrics"].size(); ++i) {
        if (table["metrics"][i]["name"] != metric) continue;
        for (const Json& row : table["rows"]) {
          const Json& reason = row["value_reasons"][i];
          EXPECT_NE(reason.is_null(), row["values"][i].is_null());
          reasons.push_back(reason.is_null() ? "value" : reason.get<std::string>());
          EXPECT_TRUE(reason.is_null() || status["reasons"].contains(reasons.back()));
        }
      }
    }
  }
  return reasons;
}

TEST(AbsentFigures, OfAThreadFollowItsLife) {
  Rig rig("zen4");
  rig.AddThread(50, "app", 51, "w", 1);
  rig.AddBundle("odd",
                "counters: {f: faults}\nmetrics: {never: f / 0, only_on_arm: f / host.slots}");
  rig.Configure(
      "min_interval: 0s\nwindow: 1s\ntargets: {t: {threads: {thread: w}, bundles: [inst-and-clock, "
      "odd]}}");
  EXPECT_THAT(ReasonsFor(StatusAfter(rig, 0), "ipc"), ElementsAre("just_started"));
  const Json running = StatusAfter(rig, 1);
  EXPECT_THAT(ReasonsFor(running, "ipc"), ElementsAre("value"));
  EXPECT_THAT(ReasonsFor(running, "never"), ElementsAre("zero_divisor"));
  EXPECT_THAT(ReasonsFor(running, "only_on_arm"), ElementsAre("unknown_input"));
  EXPECT_THAT(ReasonsFor(running, "cycles_per_packet"), ElementsAre("no_packet_source"));
  EXPECT_THAT(ReasonsFor(running, "packets_per_call"), ElementsAre("no_calls"));
  const Json& left_out = running["targets"][0]["bundles"][0]["left_out"];
  ASSERT_EQ(left_out.size(), 1);
  EXPECT_EQ(left_out[0]["name"], "turbo_ratio");
  EXPECT_THAT(TextIn(left_out[0], "reason"), HasSubstr("ref_cycles"));

  rig.AddThread(50, "app", 51, "w", -1);
  EXPECT_THAT(ReasonsFor(StatusAfter(rig, 1), "ipc"), ElementsAre("idle"));
  rig.RemoveThread(50, 51);
  rig.collector.Discover();
  EXPECT_THAT(ReasonsFor(StatusAfter(rig, 1), "ipc"), ElementsAre("ended"));
}

TEST(AbsentFigures, OfAStarvedGroupIncludeItsCounts) {
  Rig rig("zen4");
  rig.AddBundle("p", testing_support::WideBundle("p", 2, 110));
  rig.Configure("targets: {t: {cpus: 0, bundles: p}}");
  rig.After(1);
  rig.pmu().held = 5;
  const Json status = StatusAfter(rig, 2);
  EXPECT_THAT(ReasonsFor(status, "p_ratio"), ElementsAre("not_scheduled"));
  EXPECT_EQ(status["targets"][0]["bundles"][0]["tables"][0]["rows"][0]["count_reasons"],
            Json({"not_scheduled", "not_scheduled"}));
}

// A VPP whose one worker has a thread beside it that is no worker.
class AbsentPacketFigures : public testing::Test {
 protected:
  Json Forward(Rig& rig, std::uint64_t packets) {
    graph_.Refresh({{"dpdk-input", 9'000'000, packets, 5000},
                    {"ip4-lookup", packets / 100, packets, 2000 * packets}});
    vpp_->Overwrite(
        testing_support::SegmentBuilder({"eth0"}, {{0}, {graph_.nodes[0].vectors}}, 4, graph_)
            .bytes);
    return rig.collector.config() != nullptr ? StatusAfter(rig, 10) : Json();
  }

  void Start(Rig& rig, const std::string& target) {
    rig.AddThread(60, "vpp_main", 61, "vpp_wk_0", 1);
    rig.AddThread(60, "vpp_main", 62, "other", 0);
    rig.dir.Write("proc/cpuinfo",
                  "bogomips : 4000\n" + pmu::ReadFile(rig.dir / "proc/cpuinfo").value());
    vpp_.emplace(rig.dir / "vpp", std::string(1 << 16, '\0'));
    Forward(rig, 1000);
    rig.Configure("min_interval: 0s\ntargets: {t: {" + target + "}}");
  }

  testing_support::SegmentGraph graph_{.missed = {{0}, {0}}};
  std::optional<testing_support::FakeVpp> vpp_;
};

TEST_F(AbsentPacketFigures, OfWorkersFollowTheTrafficAndTheSource) {
  Rig rig("zen4");
  Start(rig,
        "threads: {thread: 'other|vpp_wk_0'}, packets: {vpp: {socket: vpp}}, bundles: "
        "inst-and-clock");
  EXPECT_THAT(ReasonsFor(Forward(rig, 1000), "cycles_per_packet"),
              ElementsAre("packets_unknown", "value"));
  EXPECT_THAT(ReasonsFor(Forward(rig, 0), "cycles_per_packet"),
              ElementsAre("packets_unknown", "no_packets"));
  graph_.nodes[0].vectors = 0;
  EXPECT_THAT(ReasonsFor(Forward(rig, 5), "cycles_per_packet"),
              ElementsAre("packets_unknown", "packets_restarted"));
  vpp_->Overwrite(std::string(64, '\0'));
  EXPECT_EQ(
      StatusAfter(rig, 10)["targets"][0]["bundles"][0]["tables"][0]["rows"][0]["packets_reason"],
      "packet_source_down");
  EXPECT_THAT(ReasonsFor(StatusAfter(rig, 10), "cycles_per_packet"),
              testing::Each("packet_source_down"));
}

TEST_F(AbsentPacketFigures, PointToTheRowThatHasThem) {
  Rig cpus("zen4");
  Start(cpus, "cpus: 0-1, packets: {vpp: {socket: vpp}}, bundles: inst-and-clock");
  EXPECT_THAT(ReasonsFor(Forward(cpus, 1000), "cycles_per_packet"),
              ElementsAre("packets_only_in_total", "packets_only_in_total", "value"));
  Rig hybrid("alderlake");
  Start(hybrid,
        "threads: {thread: vpp_wk_0}, packets: {vpp: {socket: vpp}}, bundles: inst-and-clock");
  EXPECT_THAT(ReasonsFor(Forward(hybrid, 1000), "cycles_per_packet"),
              testing::UnorderedElementsAre("one_core_type", "one_core_type", "value"));
}

TEST_F(AbsentPacketFigures, OfASumSayThatItLacksAnInstance) {
  Rig rig("zen4");
  Start(rig, "cpus: '0,999', packets: {vpp: {socket: vpp}}, bundles: inst-and-clock");
  EXPECT_THAT(ReasonsFor(Forward(rig, 1000), "cycles_per_packet"),
              ElementsAre("packets_only_in_total", "instances_missing"));
}

TEST_F(AbsentPacketFigures, OfNodesWaitForVppAndLackWhatItDoesNotCount) {
  Rig rig("zen4");
  Start(rig, "nodes: {vpp: {socket: vpp}}, bundles: worker-load");
  EXPECT_THAT(ReasonsFor(StatusAfter(rig, 1), "load_ratio"), testing::Contains("awaits_dataplane"));
  const Json status = Forward(rig, 1000);
  EXPECT_THAT(ReasonsFor(status, "load_ratio"), ElementsAre("pid_namespace", "value"));
}

TEST(AbsentFigures, LeaveOutNoMetricThatAnotherUncoreUnitHas) {
  Rig rig("skylake-sp");
  rig.AddBundle("two", R"(counters: {asked: uncore_cha/event=1/, served: uncore_imc/event=4/}
metrics: {asked_rate: asked / seconds, served_rate: served / seconds, mixed: served / asked})");
  rig.Configure("targets: {t: {uncore: all, bundles: [two, memory-bandwidth]}}");
  const Json bundles = StatusAfter(rig, 1)["targets"][0]["bundles"];
  ASSERT_EQ(bundles[0]["left_out"].size(), 1);
  EXPECT_THAT(TextIn(bundles[0]["left_out"][0], "reason"), HasSubstr("sum: socket"));
  EXPECT_THAT(bundles[1]["left_out"], IsEmpty());
}

TEST(AbsentFigures, AfterAGapIncludeTheCountsThatStartedAgain) {
  Rig rig("zen4");
  rig.AddBundle("p", testing_support::WideBundle("p", 2, 110));
  rig.Configure("targets: {t: {cpus: 0, bundles: p}}");
  rig.kernel.Sleep(std::chrono::milliseconds(200));
  rig.pmu().held = 5;
  EXPECT_THAT(ReasonsFor(StatusAfter(rig, 2), "p_ratio"), ElementsAre("gap"));
  const auto since_reset = rig.collector.Read(TimeRange::kSinceReset, rig.collector.Now());
  EXPECT_THAT(since_reset->targets[0].bundles[0].tables[0].count_causes,
              ElementsAre(Cause::kGap, Cause::kGap));
}

}  // namespace
}  // namespace exporter
