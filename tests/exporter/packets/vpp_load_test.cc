#include <gmock/gmock.h>

#include <random>

#include "absl/strings/str_cat.h"
#include "exporter/packets/vpp/vpp_graph.h"
#include "tests/support/fake_vpp.h"
#include "tests/support/rig.h"

namespace exporter {
namespace {

using testing::HasSubstr;
using testing_support::Scrape;
using testing_support::SegmentBuilder;
using testing_support::SegmentGraph;

// A VPP with two workers and a 2 GHz clock. Only the first worker has traffic.
struct VppGraphHost : testing_support::Rig {
  VppGraphHost() : Rig("zen4") {
    AddThread(50, "vpp_main", 51, "vpp_wk_0", 1);
    AddThread(50, "vpp_main", 52, "vpp_wk_1", 2);
    dir.Write("proc/cpuinfo", "bogomips : 4000.00\n" + pmu::ReadFile(dir / "proc/cpuinfo").value());
    kernel.per_tick = [](const auto&) { return 600; };
  }

  void Watch(const std::string& bundles = "worker-load") {
    Publish();
    Configure(absl::StrCat(
        "window: 1s\ntargets:\n  graph: {nodes: {vpp: {socket: s}}, bundles: worker-load}\n",
        "  t: {threads: {process: vpp_main}, packets: {vpp: {socket: s}}, bundles: [", bundles,
        "]}"));
  }

  void Publish() {
    const std::string bytes = SegmentBuilder({"eth0"}, {{0}, {received}, {0}}, 4, graph).bytes;
    if (!vpp) vpp.emplace(dir / "s", std::string(1 << 16, '\0'));
    vpp->Overwrite(bytes);
  }

  // Ten seconds in which 1,000 packets cost so much each, and the input node polls for the rest.
  Scrape Forward(std::uint64_t ticks, std::uint64_t polls = 900'000) {
    received += 1000;
    graph.Refresh({{"dpdk-input", polls, 1000, 20'000'000'000 - 1000 * ticks},
                   {"ip4-input", 10, 1000, 250 * ticks},
                   {"ip4-lookup", 10, 1000, 750 * ticks}});
    Publish();
    collector.Discover();
    return After(10);
  }

  std::uint64_t received = 0;
  SegmentGraph graph{
      .nodes = {{"dpdk-input", 99, 1, 5}, {"ip4-input", 1, 1, 5}, {"ip4-lookup", 1, 1, 5}},
      .missed = {{0}, {0}, {0}}};
  std::optional<testing_support::FakeVpp> vpp;
  const testing_support::LabelMap first = {{"thread", "vpp_wk_0"}};
};

TEST(VppLoad, LeavesIdlePollingOutAndFollowsTheCostOfAPacket) {
  VppGraphHost host;
  host.Watch();
  for (const std::uint64_t ticks : {4'000'000, 8'000'000}) {
    const Scrape scrape = host.Forward(ticks);
    EXPECT_EQ(scrape.Value("pmu_thread_work_ticks_per_packet", host.first), ticks);
    EXPECT_EQ(scrape.Value("pmu_thread_load_ratio", host.first), ticks / 2e7);
    EXPECT_EQ(scrape.Value("pmu_thread_load_ratio", {{"thread", "vpp_wk_1"}}), 0);
    EXPECT_EQ(scrape.Value("pmu_region_work_ticks_per_packet", {{"code_region", "ip4-input"}}),
              ticks / 4);
    EXPECT_FALSE(scrape.Has("pmu_region_work_ticks_total", {{"code_region", "dpdk-input"}}));
    EXPECT_TRUE(scrape.Has("pmu_region_calls_total", {{"code_region", "dpdk-input"}}));
    EXPECT_EQ(scrape.Status("graph", "worker-load"), "ok");
  }
  EXPECT_THAT(std::string(host.collector.Describe().targets[0].packet_source->message()),
              HasSubstr("empty polls"));
  // In bursts, an input node has fewer calls than packets and still mostly idles. With full frames
  // it does not, and the worker is saturated.
  EXPECT_EQ(host.Forward(4'000'000, 500).Value("pmu_thread_load_ratio", host.first), 0.2);
  EXPECT_EQ(host.Forward(4'000'000, 4).Value("pmu_thread_load_ratio", host.first), 1);
}

TEST(VppLoad, HoldsBetweenRefreshesWhileTheInterfacesCountOn) {
  VppGraphHost host;
  host.AddBundle(
      "mixed",
      "counters: {c: cycles, w: dataplane/work-ticks/}\nmetrics: {cycles_per_tick: c / w, "
      "ticks_each: w / packets, cycles_each: c / packets}");
  host.Watch("worker-load, mixed");
  host.Forward(300);
  host.received += 200;
  host.Publish();
  const Scrape scrape = host.After(2);
  EXPECT_EQ(scrape.Value("pmu_thread_packets_total", host.first), 1200);
  EXPECT_EQ(scrape.Value("pmu_thread_work_ticks_per_packet", host.first), 300);
  EXPECT_EQ(scrape.Value("pmu_thread_ticks_each", host.first), 300);
  // The fake CPU has 600,000 cycles in a second, and the worker 30,000 ticks of work.
  EXPECT_EQ(scrape.Value("pmu_thread_cycles_each", host.first), 6000);
  EXPECT_EQ(scrape.Value("pmu_thread_cycles_per_tick", host.first), 20);
}

TEST(VppLoad, GivesUpOneRefreshAfterAClearEvenIfTheCountsHavePassedTheOld) {
  VppGraphHost host;
  host.Watch();
  const Scrape before = host.Forward(300);
  host.graph.last_clear = host.graph.last_update + 1;
  const Scrape cleared = host.Forward(999);
  EXPECT_FALSE(cleared.Has("pmu_thread_work_ticks_per_packet"));
  cleared.ExpectNoFallSince(before);
  const Scrape after = host.Forward(500);
  EXPECT_EQ(after.Value("pmu_thread_work_ticks_per_packet", host.first), 500);
  EXPECT_EQ(after.Value("pmu_thread_work_ticks_total", host.first), 800'000);
}

TEST(VppLoad, KeepsItsTotalsOverAStopAndLeavesThatTimeOut) {
  VppGraphHost host;
  host.Watch();
  host.Forward(300);
  ASSERT_TRUE(host.collector.SetStopped({}, true).ok());
  EXPECT_FALSE(host.Forward(300).Has("pmu_thread_work_ticks_total"));
  ASSERT_TRUE(host.collector.SetStopped({}, false).ok());
  const Scrape scrape = host.Forward(300);
  EXPECT_EQ(scrape.Value("pmu_thread_work_ticks_total", host.first), 600'000);
  EXPECT_EQ(scrape.Value("pmu_thread_packets_total", host.first), 2000);
  EXPECT_EQ(scrape.Value("pmu_region_work_ticks_total", {{"code_region", "ip4-input"}}), 150'000);
}

TEST(VppLoad, DropsThatTheMainThreadBooksGoToTheWholeTarget) {
  VppGraphHost host;
  host.Watch();
  host.graph.missed = {{0}, {150}, {0}};
  host.graph.without_buffer = {{0}, {100}, {0}};
  EXPECT_EQ(host.Forward(300).Value("pmu_thread_drop_ratio", host.first), 0.2);
  host.graph.missed[0] = {1000};
  const Scrape scrape = host.Forward(300);
  EXPECT_FALSE(scrape.Has("pmu_thread_drop_ratio"));
  EXPECT_EQ(scrape.Value("pmu_target_drop_ratio"), 0.5);
  EXPECT_EQ(scrape.Value("pmu_target_dropped_packets_total"), 1250);
  EXPECT_EQ(scrape.Value("pmu_thread_work_ticks_per_packet", host.first), 300);
}

TEST(VppLoad, TakesDropsAtTheRefreshAndHasNoneFromOtherDriversThanDpdk) {
  VppGraphHost host;
  host.Watch();
  host.graph.missed[1] = {250};
  host.Forward(300);
  host.graph.missed[1] = {500};
  host.Publish();
  EXPECT_EQ(host.After(5).Value("pmu_thread_dropped_packets_total", host.first), 250);
  EXPECT_EQ(host.Forward(300).Value("pmu_thread_drop_ratio", host.first), 0.2);

  VppGraphHost other;
  other.graph.nodes[0].name = "af-packet-input";
  other.Watch();
  const Scrape scrape = other.After(1);
  EXPECT_EQ(scrape.Status("t", "worker-load"), "ok");
  EXPECT_FALSE(scrape.Has("pmu_thread_dropped_packets_total"));
  EXPECT_THAT(std::string(other.collector.Describe().targets[1].packet_source->message()),
              HasSubstr("DPDK plugin"));
}

TEST(VppLoad, LingersAlsoIfAScrapeSawVppDown) {
  VppGraphHost host;
  host.Watch();
  host.Forward(300);
  host.vpp->Overwrite(SegmentBuilder::Word(0));
  EXPECT_FALSE(host.After(1).Has("pmu_thread_work_ticks_total"));
  host.vpp.reset();
  host.RemoveThread(50, 51);
  host.collector.Discover();
  const Scrape scrape = host.After(1);
  EXPECT_EQ(scrape.Value("pmu_thread_work_ticks_total", host.first), 300'000);
  EXPECT_EQ(scrape.Value("pmu_region_work_ticks_total", {{"code_region", "ip4-input"}}), 75'000);
  EXPECT_FALSE(scrape.Has("pmu_thread_load_ratio"));
}

TEST(VppLoad, KnowsADriverByItsInterfaceAndAPollerByItsCalls) {
  for (const char* input : {"wan-rx", "own-input"}) {
    VppGraphHost host;
    host.graph.nodes = {{"wan-output"}, {input}};
    host.Watch();
    for (const std::uint64_t lookups :
         {1000, 2000, 1000}) {  // VPP takes one refresh's calls twice.
      host.graph.Refresh({{input, input[0] == 'w' ? 500U : 9000U, 1000, 7'000'000},
                          {"tap-input", 2, 2, 99},
                          {"ip4-lookup", lookups, 1000, 300'600}});
      host.Publish();
      EXPECT_EQ(host.After(10).Value("pmu_thread_work_ticks_per_packet", host.first), 300) << input;
    }
  }
}

TEST(VppLoad, WithoutNodeCountersSaysHowToTurnThemOn) {
  VppGraphHost host;
  host.graph.nodes.clear();
  host.Watch();
  const Scrape scrape = host.After(1);
  for (const char* target : {"t", "graph"}) {
    EXPECT_EQ(scrape.Status(target, "worker-load"), "no_pmu");
    EXPECT_THAT(host.Message(target, "worker-load"), HasSubstr("per-node-counters on"));
  }
  EXPECT_TRUE(scrape.Has("pmu_thread_packets_total"));
  EXPECT_FALSE(scrape.Has("pmu_thread_work_ticks_total"));
}

TEST(DataplaneEvents, AreRefusedWithoutADataplaneAsTheKernelsAreOnNodes) {
  VppGraphHost host;
  host.Configure(
      "targets: {t: {cpus: 0, packets: kernel, bundles: worker-load}, n: {nodes: vpp, bundles: "
      "scheduler}}");
  const Scrape scrape = host.After(1);
  EXPECT_EQ(scrape.Status("t", "worker-load"), "unknown_event");
  EXPECT_THAT(host.Message("t", "worker-load"), HasSubstr("packets: dpdk, vpp or ovs"));
  EXPECT_EQ(scrape.Status("n", "scheduler"), "unknown_event");
  EXPECT_THAT(host.Message("n", "scheduler"), HasSubstr("plugin"));
}

TEST(VppGraph, TellsTheTimeOfRefreshesThatAreNoWholeSeconds) {
  for (const double interval : {0.25, 1.5, 2.0, 10.004}) {
    VppGraph graph;
    for (std::uint64_t beat = 500; beat <= 504; ++beat)
      graph.Add({.heartbeat = beat,
                 .refreshed_at =
                     static_cast<std::uint64_t>(0.7 + (static_cast<double>(beat) - 1) * interval),
                 .names = {"n"}});
    EXPECT_NEAR(pmu::Seconds(graph.time()), 4 * interval, 0.1 * interval) << interval;
  }
}

TEST(VppGraph, TakesALateRefreshForItsOwnLengthAlone) {
  RefreshClock clock;
  for (std::uint64_t beat = 100; beat <= 130; ++beat) clock.Advance(beat, beat);
  EXPECT_EQ(clock.Advance(131, 136), 6);
  EXPECT_EQ(clock.Advance(132, 137), 1);
}

// VPP's harvest is played as vlib_node_runtime_sync_stats_node does it, with the zeroing lost now
// and then. The traffic varies, and a feature comes halfway.
TEST(VppGraph, CorrectsCountsThatVppTakesTwice) {
  constexpr std::size_t kNodes = 8;
  std::mt19937 random(4);
  OvercountFilter filter;
  std::vector<std::uint64_t> pending(kNodes);
  std::array<double, 3> sums{};  // True, published and corrected.
  int wrong_refreshes = 0;
  for (int refresh = 0; refresh < 400; ++refresh) {
    const std::uint64_t packets = 800'000 + random() % 400'000;
    std::vector<NodeGain> gains;
    std::array<double, 3> ticks{};
    for (std::size_t node = 0; node < kNodes; ++node) {
      const std::uint64_t own = node == 0 && refresh < 200 ? 0 : packets / (1 + node % 2);
      const std::uint64_t taken = pending[node] += own;
      if (random() % 12 != 0) pending[node] = 0;
      gains.push_back({taken, taken, 100 * taken});
      ticks[0] += static_cast<double>(100 * own);
      ticks[1] += static_cast<double>(100 * taken);
    }
    filter.Correct(gains, 2);
    for (const NodeGain& gain : gains) ticks[2] += static_cast<double>(gain.ticks);
    for (std::size_t i = 0; i < 3; ++i) sums.at(i) += ticks.at(i);
    wrong_refreshes += std::abs(ticks[2] / ticks[0] - 1) > 0.03 ? 1 : 0;
  }
  EXPECT_GT(sums[1], 1.07 * sums[0]);
  EXPECT_NEAR(sums[2] / sums[0], 1, 0.01);
  EXPECT_LT(wrong_refreshes, 20);
}

TEST(VppGraph, TakesALastingChangeInOneNodeForReal) {
  OvercountFilter filter;
  std::vector<std::uint64_t> seen;
  for (const std::uint64_t packets : {100'000, 100'000, 150'000, 150'000, 900'000}) {
    std::vector<NodeGain> gains(4, {100'000, 100'000, 100'000});
    gains[0] = {packets, packets, packets};
    filter.Correct(gains, 1);
    seen.push_back(gains[0].packets);
  }
  EXPECT_THAT(seen, testing::ElementsAre(100'000, 100'000, 100'000, 150'000, 900'000));
}

}  // namespace
}  // namespace exporter
