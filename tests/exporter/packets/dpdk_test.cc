#include <gmock/gmock.h>

#include <list>

#include "absl/strings/str_cat.h"
#include "exporter/cli/command_context.h"
#include "exporter/packets/dpdk/dpdk_packets.h"
#include "tests/support/fake_dpdk.h"
#include "tests/support/rig.h"
#include "tests/support/shipped.h"

namespace exporter {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing_support::FakeDpdk;
using testing_support::Rig;
using testing_support::Scrape;

struct DpdkHost : Rig {
  DpdkHost() : Rig("zen4") {
    AddThread(50, "fwd", 51, "w1", 1);
    AddThread(50, "fwd", 52, "w2", 2);
    kernel.per_tick = [](const auto&) { return 600; };
    dpdk.SetQueues(0, 0);
  }

  // Returns once the source has answered.
  void Watch(const std::string& keys) {
    Configure(
        absl::StrCat("window: 1s\ntargets: {t: {threads: {process: fwd}, bundles: inst-and-clock, ",
                     "packets: {dpdk: {socket: t.sock, ", keys, "}}}}"));
    ASSERT_EQ(After(1).Value("pmu_packet_source_up"), 1);
  }

  FakeDpdk dpdk{dir / "t.sock"};
};

constexpr const char* kTwoWorkers = "queues: {w1: ['0:0'], w2: 0:1}";

TEST(Dpdk, QueuesGiveAFigureForEachWorkerOverOneConnection) {
  DpdkHost host;
  host.Watch(kTwoWorkers);
  host.dpdk.SetQueues(1000, 6000);
  host.collector.Discover();
  const Scrape scrape = host.After(1);
  EXPECT_EQ(scrape.Value("pmu_thread_cycles_per_packet", {{"thread", "w1"}}), 600);
  EXPECT_EQ(scrape.Value("pmu_thread_cycles_per_packet", {{"thread", "w2"}}), 100);
  EXPECT_FALSE(scrape.Has("pmu_target_cycles_per_packet"));
  EXPECT_EQ(host.dpdk.server.connections, 1);
}

TEST(Dpdk, WithoutQueuesThereIsOneFigureWhichASingleWorkerAlsoOwns) {
  DpdkHost host;
  host.Watch("");
  host.dpdk.SetQueues(1000, 5000);
  const Scrape both = host.After(1);
  EXPECT_EQ(both.Value("pmu_target_cycles_per_packet"), 200);
  EXPECT_FALSE(both.Has("pmu_thread_cycles_per_packet"));
  host.RemoveThread(50, 52);
  host.collector.Discover();
  host.After(1);
  host.dpdk.SetQueues(3000, 5000);
  EXPECT_EQ(host.After(1).Value("pmu_thread_cycles_per_packet"), 300);
}

// The fake's process is this one, so that is where the source looks for workers.
struct DpdkWorkersHost : DpdkHost {
  DpdkWorkersHost() {
    for (const int lcore : {1, 2}) {
      const std::string task = absl::StrCat("proc/", ::getpid(), "/task/", 60 + lcore);
      AddThread(::getpid(), "pmd", 60 + lcore, absl::StrCat("rte-worker-", lcore), lcore);
      dir.Write(task + "/comm", absl::StrCat("rte-worker-", lcore, "\n"));
      dir.Write(task + "/status", absl::StrCat("Cpus_allowed_list:\t", lcore, "\n"));
    }
  }

  // The source's message, with `scrape` from the same reading.
  std::string Verdict(const std::string& selector, const std::string& queues = "") {
    Configure(absl::StrCat("targets: {t: {", selector,
                           ", bundles: inst-and-clock, packets: {dpdk: {socket: t.sock, ", queues,
                           "}}}}"));
    scrape = After(1);
    const PacketSourceStatus verdict = *collector.Describe().targets[0].packet_source;
    Configure("targets: {t: {cpus: all, bundles: scheduler}}");
    return verdict.Message();
  }

  Scrape scrape;
};

TEST(Dpdk, TheTotalIsNotChargedToSomeOfTheWorkers) {
  DpdkWorkersHost host;
  for (const char* some : {"threads: {thread: rte-worker-1}", "cpus: 0-1"}) {
    EXPECT_THAT(host.Verdict(some), HasSubstr("leaves out \"rte-worker-2\""));
    EXPECT_EQ(host.scrape.Value("pmu_packet_source_up"), 0);
    EXPECT_FALSE(host.scrape.Has("pmu_thread_packets_total"));
    EXPECT_FALSE(host.scrape.Has("pmu_target_packets_total"));
  }
  for (const char* all : {"threads: {process: pmd}", "cpus: 1-2"}) {
    EXPECT_EQ(host.Verdict(all), "");
    EXPECT_TRUE(host.scrape.Has("pmu_target_packets_total"));
  }
}

TEST(Dpdk, NamesThatQueuesAndTheTargetDoNotShareAreTold) {
  DpdkWorkersHost host;
  EXPECT_THAT(host.Verdict("threads: {process: fwd}", "queues: {w1: 0:0, w3: 0:1}"),
              testing::ContainsRegex("no packets are known for \"w2\".*does not select \"w3\""));
  EXPECT_EQ(host.scrape.Value("pmu_packet_source_up"), 1);
  EXPECT_THAT(host.Verdict("threads: {process: fwd}", "queues: {w3: 0:1}"),
              HasSubstr("queues names \"w3\", but the target has \"w1\" and \"w2\""));
  EXPECT_EQ(host.scrape.Value("pmu_packet_source_up"), 0);
  const Options options{
      .config_file = host.dir.Write("e.yaml",
                                    "targets: {t: {threads: {process: fwd}, bundles: scheduler, "
                                    "packets: {dpdk: {socket: t.sock, queues: {w3: 0:1}}}}}"),
      .roots = host.roots()};
  EXPECT_THAT(Diagnose(LoadCommandContext(options).value(), host.kernel, host.workbench, {}),
              HasSubstr("packets of t: queues names"));
}

TEST(Dpdk, AReleaseWithoutTheArraysIsAskedForExtendedStatistics) {
  DpdkHost host;
  host.dpdk.Set("/ethdev/stats,0", R"({"ipackets":30})");
  host.dpdk.Set("/ethdev/xstats,0",
                R"({"rx_good_packets":30,"rx_q0_packets":10,"rx_q1_packets":20})");
  host.Watch(kTwoWorkers);
  EXPECT_EQ(host.After(1).Value("pmu_thread_packets_total", {{"thread", "w2"}}), 20);
}

TEST(Dpdk, AHungSourceCostsOnlyItsOwnMetricsAndItsLateAnswerIsNotUsed) {
  DpdkHost host;
  host.Watch(kTwoWorkers);
  host.dpdk.is_hung = true;
  host.collector.SetPacketWaits({});
  const Scrape hung = host.After(1);
  host.collector.SetPacketWaits(Rig::kPatientWaits);
  host.dpdk.is_hung = false;
  EXPECT_EQ(hung.Value("pmu_packet_source_up"), 0);
  EXPECT_TRUE(hung.Has("pmu_thread_ipc"));
  EXPECT_FALSE(hung.Has("pmu_thread_packets_total"));
  ::usleep(100'000);
  host.dpdk.SetQueues(7, 8);
  EXPECT_EQ(host.After(1).Value("pmu_thread_packets_total", {{"thread", "w1"}}), 7);
  EXPECT_EQ(host.dpdk.server.connections, 1);
}

TEST(Dpdk, AnAnswerThatACommitDidNotWaitForCostsTheNextScrapeNothing) {
  DpdkHost host;
  host.Watch(kTwoWorkers);
  host.dpdk.is_hung = true;
  host.collector.SetPacketWaits({Rig::kPatientWaits.in_scrape, std::chrono::milliseconds(1)});
  host.AddThread(50, "fwd", 53, "w3", 3);
  host.collector.Discover();
  // The scrape reads its groups after it has asked for packets.
  host.kernel.before_read = [&] { host.dpdk.is_hung = false; };
  EXPECT_TRUE(host.After(1).Has("pmu_thread_packets_total", {{"thread", "w1"}}));
}

TEST(Dpdk, HungSourcesShareOneWaitInACommit) {
  constexpr std::chrono::milliseconds kWait(500);
  Rig rig("no-pmu");
  std::list<FakeDpdk> sources;
  std::string config = "targets:\n";
  for (int i = 0; i < 8; ++i) {
    sources.emplace_back(rig.dir / absl::StrCat(i, ".sock")).is_hung = true;
    absl::StrAppend(&config, "  t", i,
                    ": {cpus: 0, bundles: scheduler, packets: {dpdk: {socket: ", i, ".sock}}}\n");
  }
  rig.collector.SetPacketWaits({.in_commit = kWait});
  const auto start = std::chrono::steady_clock::now();
  rig.Configure(config);
  const auto waits = (std::chrono::steady_clock::now() - start) / kWait;
  EXPECT_THAT(waits, testing::AllOf(testing::Ge(1), testing::Lt(8)));
}

PacketReading AddedUp(const std::vector<std::string>& replies,
                      const decltype(PacketConfig::queues)& queues) {
  DpdkPorts ports;
  for (const std::string& reply : replies) ports[0].Update(reply);
  RestartDetector::Parts parts;
  return AddUpDpdk(ports, {.queues = queues}, parts);
}

TEST(DpdkReplies, NeverGiveAFalseZero) {
  const std::string info = R"({"i":{"nb_rx_queues":2}})";
  const PacketReading silent =
      AddedUp({info, R"({"s":{"ipackets":9,"q_ipackets":[0,0,0,0]}})"}, {{"w", {{0, 1}}}});
  EXPECT_THAT(silent.by_instance, testing::IsEmpty());
  EXPECT_THAT(silent.incomplete.ToString(), HasSubstr("does not count packets for each queue"));
  const PacketReading beyond = AddedUp({info, R"({"s":{"ipackets":9,"q_ipackets":[9,0,0,0]}})"},
                                       {{"a", {{0, 0}}}, {"b", {{0, 2}}}, {"c", {{1, 0}}}});
  EXPECT_THAT(beyond.by_instance, ElementsAre(Pair("a", 9)));
  EXPECT_THAT(beyond.incomplete.ToString(), HasSubstr("has 2 receive queues"));
  EXPECT_THAT(AddedUp({R"({"i":{"nb_rx_queues":1}})", R"({"s":{"ipackets":9,"q_ipackets":[0,0]}})"},
                      {{"w", {{0, 0}}}})
                  .by_instance,
              ElementsAre(Pair("w", 9)));
  EXPECT_FALSE(AddedUp({R"({"s":null})", "[", R"({"s":{"ipackets":-1}})"}, {}).total);
}

TEST(DpdkReplies, OfTheCapturesAreReadAndTheLimitOfSixteenQueuesIsTold) {
  SKIP_WITHOUT_TEST_DATA();
  const auto capture = [](const std::string& name) {
    return pmu::ReadFile(testing_support::TestData("dpdk/ethdev_" + name + ".json")).value();
  };
  EXPECT_THAT(AddedUp({capture("info_0"), capture("stats_0_b")}, {{"a", {{0, 0}}}, {"b", {{0, 1}}}})
                  .by_instance,
              ElementsAre(Pair("a", 51165280), Pair("b", 28282976)));
  const std::vector<std::string> wide = {capture("info_0_20queues"), capture("stats_0_20queues"),
                                         capture("xstats_0_20queues")};
  EXPECT_THAT(AddedUp(wide, {{"a", {{0, 17}}}}).incomplete.ToString(), HasSubstr("first 16"));
  EXPECT_FALSE(AddedUp({wide[0], wide[1]}, {}).total);
  EXPECT_THAT(*ParseDpdkPortList(capture("list")), ElementsAre(0));
}

TEST(Interfaces, GiveATotalThatIsNotFooledByOneBeingCleared) {
  Rig rig("zen4");
  const auto set = [&](int first, int second) {
    rig.dir.Write(
        "proc/net/dev",
        absl::StrCat("Inter-| Receive\n face |bytes packets errs\n    lo: 5 77 0\n  eth0:1000 ",
                     first, " 0\n  eth1: 1000 ", second, " 0\n"));
  };
  set(500, 500);
  rig.Configure(
      "window: 1s\ntargets: {t: {cpus: all, bundles: inst-and-clock, packets: {interfaces: "
      "['eth.*']}}}");
  set(800, 700);
  EXPECT_EQ(rig.After(1).Value("pmu_target_cycles_per_packet"), 4 * 1000 / 500);
  set(1, 1500);
  EXPECT_FALSE(rig.After(1).Has("pmu_target_cycles_per_packet"));
  set(101, 1600);
  EXPECT_EQ(rig.After(1).Value("pmu_target_cycles_per_packet"), 4 * 1000 / 200);
  set(0, 1600);
  EXPECT_EQ(rig.After(1).Value("pmu_target_packets_total"), 1000 + 500 + 200);
}

}  // namespace
}  // namespace exporter
