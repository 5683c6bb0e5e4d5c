#include <gmock/gmock.h>

#include "absl/strings/match.h"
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
    SetCpuShare(50, 51, share.ran, share.waited);
    SetCpuShare(50, 52, 1);
    const std::string bytes = SegmentBuilder({"eth0"}, {{0}, {received}, {0}}, 4, graph).bytes;
    if (!vpp) vpp.emplace(dir / "s", std::string(1 << 16, '\0'));
    vpp->Overwrite(bytes);
  }

  Scrape Refresh(const std::vector<SegmentGraph::Node>& gains) {
    kernel.Sleep(std::chrono::seconds(10));
    received += gains[0].vectors;
    graph.Refresh(gains);
    Publish();
    collector.Discover();
    return After(0);
  }

  // Ten seconds in which 1,000 packets cost so much each. The input node has no empty poll, and a
  // quarter of the cost.
  Scrape Forward(std::uint64_t ticks) {
    return Refresh({{"dpdk-input", 10, 1000, 250 * ticks},
                    {"ip4-input", 10, 1000, 250 * ticks},
                    {"ip4-lookup", 10, 1000, 500 * ticks}});
  }

  // Two nodes take `ticks` each for a million packets. The input node has the rest of the time.
  double LoadWith(std::uint64_t ticks, std::uint64_t polls, std::uint64_t empty_polls) {
    constexpr std::uint64_t kPackets = 1'000'000;
    return Refresh({{"dpdk-input", polls + empty_polls, kPackets, 20'000'000'000 - 2 * ticks},
                    {"ip4-input", polls, kPackets, ticks},
                    {"ip4-lookup", polls, kPackets, ticks}})
        .Value("pmu_thread_load_ratio", first);
  }

  CpuShare share;
  std::uint64_t received = 0;
  SegmentGraph graph{
      .nodes = {{"dpdk-input", 99, 1, 5}, {"ip4-input", 1, 1, 5}, {"ip4-lookup", 1, 1, 5}},
      .missed = {{0}, {0}, {0}}};
  std::optional<testing_support::FakeVpp> vpp;
  const testing_support::LabelMap first = {{"thread", "vpp_wk_0"}};
};

TEST(VppLoad, FollowsTheCostOfAPacketAndGivesItsBatch) {
  VppGraphHost host;
  host.Watch();
  for (const std::uint64_t ticks : {4'000'000, 8'000'000}) {
    const Scrape scrape = host.Forward(ticks);
    EXPECT_EQ(scrape.Value("pmu_thread_work_ticks_per_packet", host.first), ticks);
    EXPECT_EQ(scrape.Value("pmu_thread_load_ratio", host.first), ticks / 2e7);
    EXPECT_EQ(scrape.Value("pmu_thread_packets_per_poll", host.first), 100);
    EXPECT_EQ(scrape.Value("pmu_thread_load_ratio", {{"thread", "vpp_wk_1"}}), 0);
    EXPECT_EQ(scrape.Value("pmu_region_work_ticks_per_packet", {{"code_region", "ip4-input"}}),
              ticks / 4);
    EXPECT_FALSE(scrape.Has("pmu_thread_saturated_seconds_total"));
    EXPECT_EQ(scrape.Status("graph", "worker-load"), "ok");
  }
}

TEST(VppLoad, LeavesEmptyPollsOutAndHasNoStepAtAnyBatch) {
  VppGraphHost host;
  host.Watch();
  EXPECT_NEAR(host.LoadWith(1e9, 1000, 1e8), 0.2, 0.001);
  EXPECT_NEAR(host.LoadWith(1e9, 1e6, 1e6), 0.6, 0.001);
  for (const std::uint64_t batch : {1, 4, 31, 32, 33, 256})
    EXPECT_NEAR(host.LoadWith(1e9, 1'000'000 / batch, 0), 1, 1e-9) << batch;
}

TEST(VppLoad, LeavesSleepOutAndNeverExceedsWhatTheThreadRan) {
  VppGraphHost host;
  host.Watch();
  for (const double ran : {0.9, 0.5, 0.2, 0.11}) {
    host.share = {.ran = ran, .waited = 0.02};
    EXPECT_NEAR(host.LoadWith(1e9, 15'625, 0), ran, 1e-6);
  }
  host.share = {.ran = 0.01};
  host.LoadWith(1e9, 15'625, 0);
  EXPECT_NEAR(host.LoadWith(1e9, 15'625, 0), 0.01, 1e-6);
}

// In a pause VPP wakes by its timer, and that sleep is on no node's clock.
TEST(VppLoad, OfASleepingWorkerIsTheSameWithAndWithoutPausesInItsTraffic) {
  VppGraphHost host;
  host.Watch();
  host.share = {.ran = 0.11};
  for (const std::uint64_t input_ticks : {19'900'000'000, 10'000'000'000}) {
    const Scrape scrape = host.Refresh({{"af-packet-input", 50'000, 50'000, input_ticks},
                                        {"ip4-input", 50'000, 50'000, 100'000'000}});
    EXPECT_NEAR(scrape.Value("pmu_thread_load_ratio", host.first), 0.11, 1e-6);
  }
}

TEST(VppLoad, ChargesNoPacketWithTheTimeForWhichItsWorkerWasPreempted) {
  VppGraphHost host;
  host.Watch();
  for (const double ran : {1.0, 0.8, 0.5}) {
    host.share = {.ran = ran, .waited = 1 - ran};
    const Scrape scrape = host.Forward(std::llround(4e6 / ran));
    EXPECT_NEAR(scrape.Value("pmu_thread_work_ticks_per_packet", host.first), 4e6, 1) << ran;
  }
  EXPECT_NEAR(host.After(0).Value("pmu_thread_wait_ticks_total", host.first), 0.7 * 2e10, 10);
}

// The socket is this test's, and the made-up /proc has no threads for it.
TEST(VppLoad, OfAnInputNodeIsAbsentWithAReasonIfItsThreadIsHidden) {
  VppGraphHost host;
  host.Watch();
  const Scrape scrape = host.Forward(400);
  EXPECT_FALSE(scrape.Has("pmu_region_work_ticks_total", {{"code_region", "dpdk-input"}}));
  EXPECT_EQ(scrape.Value("pmu_region_polls_total", {{"code_region", "dpdk-input"}}), 10);
  EXPECT_THAT(std::string(host.collector.Describe().targets[0].packet_source->message()),
              HasSubstr("PID namespace"));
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

TEST(VppLoad, StaysWhilePacketsThatTheInterfacesCountTwiceAreWithheld) {
  VppGraphHost host;
  host.Watch("worker-load, packet-cost");
  for (int refresh = 0; refresh < 3; ++refresh) {
    host.received += 1'000'000;
    host.LoadWith(1e9, 1e6, 0);
  }
  const Scrape scrape = host.After(0);
  EXPECT_EQ(scrape.Value("pmu_packet_source_up", {{"target", "t"}}), 0);
  EXPECT_FALSE(scrape.Has("pmu_thread_packets_total"));
  EXPECT_FALSE(scrape.Has("pmu_thread_cpu_seconds_per_packet"));
  EXPECT_EQ(scrape.Value("pmu_thread_work_ticks_per_packet", host.first), 20'000);
}

TEST(VppLoad, GivesUpOneRefreshAfterAClearEvenIfTheCountsHavePassedTheOld) {
  VppGraphHost host;
  host.Watch();
  const Scrape before = host.Forward(300);
  host.graph.last_clear = host.graph.last_update + 1;
  const Scrape cleared = host.Forward(999);
  EXPECT_FALSE(cleared.Has("pmu_thread_work_ticks_per_packet"));
  cleared.ExpectNoFallSince(before);
  for (const char* target : {"t", "graph"}) {
    EXPECT_EQ(before.Status(target, "worker-load"), "ok");
    EXPECT_EQ(cleared.Status(target, "worker-load"), "partial");
    EXPECT_TRUE(
        cleared.Has("pmu_bundle_problem", {{"target", target}, {"cause", "counts_cleared"}}));
    EXPECT_GT(cleared.Value("pmu_exporter_gaps_total", {{"target", target}}), 0);
  }
  const Scrape after = host.Forward(500);
  EXPECT_EQ(after.Value("pmu_thread_work_ticks_per_packet", host.first), 500);
  EXPECT_EQ(after.Value("pmu_thread_work_ticks_total", host.first), 800'000);
}

TEST(VppLoad, TakesOutWhatVppRepeatsOfTheRefreshThatWasGivenUp) {
  VppGraphHost host;
  host.Watch();
  const auto forward = [&](std::uint64_t millions, std::uint64_t repeated) {
    const std::uint64_t own = millions * 1'000'000;
    const std::uint64_t told = (millions + repeated) * 1'000'000;
    return host.Refresh({{"dpdk-input", own, own, 100 * own},
                         {"ip4-input", own, own, 100 * own},
                         {"ip4-lookup", told, told, 100 * told}});
  };
  forward(10, 0);
  for (SegmentGraph::Node& node : host.graph.nodes) node = {node.name};
  host.graph.last_clear = host.graph.last_update + 6;
  forward(4, 0);
  EXPECT_EQ(forward(10, 4).Value("pmu_thread_work_ticks_per_packet", host.first), 300);
}

TEST(VppLoad, JudgesALoneCountOfTheFirstRefreshByTheSecond) {
  for (const auto& [later_lookups, all_lookups] : {std::pair{9U, 19e6}, {18U, 38e6}}) {
    VppGraphHost host;
    host.graph.nodes = {{"dpdk-input", 900'000'000, 900'000'000},
                        {"ip4-input", 930'000'000, 930'000'000},
                        {"ip4-lookup", 960'000'000, 960'000'000}};
    host.Watch();
    const auto forward = [&](std::uint64_t millions, std::uint64_t millions_of_lookups) {
      const std::uint64_t own = millions * 1'000'000;
      const std::uint64_t told = millions_of_lookups * 1'000'000;
      return host.Refresh({{"dpdk-input", own, own, 100 * own},
                           {"ip4-input", own, own, 100 * own},
                           {"ip4-lookup", told, told, 100 * told}});
    };
    EXPECT_FALSE(forward(10, 20).Has("pmu_thread_work_ticks_per_packet"));
    const Scrape scrape = forward(9, later_lookups);
    EXPECT_EQ(scrape.Value("pmu_region_packets_total", {{"code_region", "ip4-lookup"}}),
              all_lookups);
    EXPECT_EQ(scrape.Value("pmu_thread_work_ticks_total", host.first), 100 * (38e6 + all_lookups));
    EXPECT_EQ(scrape.Status("t", "worker-load"), "ok");
  }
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

TEST(VppLoad, LeavesAStopOutAlsoIfVppDoesNotAnswerWhenItEnds) {
  VppGraphHost host;
  host.Watch("worker-load, packet-cost");
  host.Forward(300);
  ASSERT_TRUE(host.collector.SetStopped({"worker-load"}, true).ok());
  host.Forward(7000);
  host.vpp->Overwrite(SegmentBuilder::Word(0));
  ASSERT_TRUE(host.collector.SetStopped({"worker-load"}, false).ok());
  host.Forward(300);
  EXPECT_LE(host.Forward(300).Value("pmu_thread_work_ticks_total", host.first), 900'000);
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
}

TEST(VppLoad, HasNoDropsUnlessDpdkBringsThePacketsOrItsInterfacesAreListed) {
  for (const auto& [driver, packets, listed, has_drops] :
       {std::tuple{"af-packet-input", 500'000U, "", false},
        {"pg-input", 500'000U, "", false},
        {"tap-input", 50U, "", true},
        {"memif-input", 500'000U, "interfaces: eth0", true}}) {
    VppGraphHost host;
    host.Publish();
    host.Configure(
        absl::StrCat("targets: {t: {threads: {process: vpp_main}, bundles: worker-load, ",
                     "packets: {vpp: {socket: s, ", listed, "}}}}"));
    const Scrape scrape = host.Refresh({{"dpdk-input", 9, 1000, 9}, {driver, 9, packets, 9}});
    EXPECT_EQ(scrape.Status("t", "worker-load"), "ok");
    EXPECT_EQ(scrape.Has("pmu_target_dropped_packets_total"), has_drops) << driver;
  }
  VppGraphHost host;
  host.graph.nodes[0].name = "pg-input";
  host.Watch();
  EXPECT_FALSE(host.After(1).Has("pmu_thread_dropped_packets_total"));
  EXPECT_THAT(std::string(host.collector.Describe().targets[1].packet_source->message()),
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
      const Scrape scrape = host.Refresh(
          {{input, 9'000'000, 1000, 9'000'000}, {"ip4-lookup", lookups, 1000, 300'000}});
      EXPECT_NEAR(scrape.Value("pmu_thread_work_ticks_per_packet", host.first), 900, 1) << input;
    }
  }
}

TEST(VppLoad, WithoutNodeCountersSaysHowToTurnThemOn) {
  VppGraphHost host;
  host.graph.nodes.clear();
  host.Watch();
  const Scrape scrape = host.After(1);
  for (const char* target : {"t", "graph"}) {
    EXPECT_EQ(scrape.Status(target, "worker-load"), "no_match");
    EXPECT_THAT(host.Message(target, "worker-load"), HasSubstr("per-node-counters on"));
  }
  EXPECT_TRUE(scrape.Has("pmu_thread_packets_total"));
  EXPECT_FALSE(scrape.Has("pmu_thread_work_ticks_total"));
}

TEST(VppLoad, SaysWhatToSetIfVppRefreshesTooSeldomForTheSamples) {
  for (const auto& [interval, is_counted] : {std::pair{"50ms", false}, {"5s", true}}) {
    VppGraphHost host;
    host.Publish();
    host.Configure(
        absl::StrCat("targets: {t: {threads: {process: vpp_main}, bundles: worker-load, ",
                     "packets: {vpp: {socket: s}}, sample_interval: ", interval, "}}"));
    EXPECT_EQ(host.After(1).Has("pmu_thread_saturated_seconds_total"), is_counted);
    const std::string note(host.collector.Describe().targets[0].packet_source->message());
    EXPECT_EQ(absl::StrContains(note, "statseg { update-interval 0.05 }"), !is_counted) << note;
  }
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
    VppGraph graph(2e9);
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

}  // namespace
}  // namespace exporter
