#include <gmock/gmock.h>

#include <list>

#include "absl/strings/str_cat.h"
#include "exporter/cli/command_context.h"
#include "tests/support/fake_dpdk.h"
#include "tests/support/rig.h"

namespace exporter {
namespace {

using testing::HasSubstr;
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

  // Both workers have had their CPUs for all of this time.
  void Poll(int seconds) {
    kernel.Sleep(std::chrono::seconds(seconds));
    for (const int tid : {61, 62}) SetCpuShare(::getpid(), tid, 1);
  }

  // The source's message, with `scrape` from the same reading.
  std::string Verdict(const std::string& selector, const std::string& queues = "") {
    Configure(absl::StrCat("targets: {t: {", selector,
                           ", bundles: inst-and-clock, packets: {dpdk: {socket: t.sock, ", queues,
                           "}}}}"));
    scrape = After(1);
    const Reason verdict = *collector.Describe().targets[0].packet_source;
    Configure("targets: {t: {cpus: all, bundles: scheduler}}");
    return std::string(verdict.message());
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

TEST(Dpdk, AMainLcoreIsAWorkerOnceItHasBeenBusy) {
  DpdkWorkersHost host;
  const std::string task = absl::StrCat("proc/", ::getpid(), "/task/", ::getpid());
  host.AddThread(::getpid(), "pmd", ::getpid(), "pmd", 0);
  host.dir.Write(task + "/comm", "pmd\n");
  host.dir.Write(task + "/status", "Cpus_allowed_list:\t0\n");
  const auto set_main_lcore = [&](int busy_ticks, const char* cpus) {
    host.dpdk.Set(
        "/eal/lcore/usage",
        absl::StrCat(R"({"lcore_ids":[0],"total_cycles":[9],"busy_cycles":[)", busy_ticks, "]}"));
    host.dpdk.Set("/eal/lcore/info,0", absl::StrCat(R"({"cpuset":[)", cpus, "]}"));
  };
  const std::string workers = "threads: {thread: 'rte-worker-.*'}";
  set_main_lcore(0, "0");
  EXPECT_EQ(host.Verdict(workers), "");
  set_main_lcore(5, "0");
  for (const std::string& some : {workers, std::string("cpus: 1-2")}) {
    EXPECT_THAT(host.Verdict(some), HasSubstr("leaves out \"pmd\""));
    EXPECT_FALSE(host.scrape.Has("pmu_target_packets_total"));
  }
  EXPECT_EQ(host.Verdict("threads: {process: pmd}"), "");
  EXPECT_EQ(host.Verdict("cpus: 0-2"), "");
  set_main_lcore(5, "0,3");  // No thread has these CPUs, so the lcore's is not known.
  EXPECT_THAT(host.Verdict(workers), HasSubstr("leaves out"));
  EXPECT_EQ(host.Verdict("threads: {process: pmd}"), "");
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

TEST(Dpdk, ADoubtShowsInTheBundlesWithFiguresPerPacketWhileItLasts) {
  DpdkHost host;
  host.Configure(
      "targets: {t: {threads: {process: fwd}, bundles: [packet-cost, page-faults], "
      "packets: {dpdk: {socket: t.sock}}}}");
  host.dpdk.SetQueues(5, 0);
  host.dpdk.Set("/ethdev/info,0", R"({"nb_rx_queues":2,"dev_flags":16})");
  const Scrape scrape = host.After(1);
  EXPECT_EQ(scrape.Status("t", "packet-cost"), "partial");
  EXPECT_TRUE(scrape.Has("pmu_bundle_problem", {{"cause", "doubtful_packets"}}));
  EXPECT_THAT(host.Message("t", "packet-cost"), HasSubstr("representor"));
  EXPECT_EQ(scrape.Status("t", "page-faults"), "ok");
  host.dpdk.SetQueues(6, 0);
  EXPECT_EQ(host.After(1).Status("t", "packet-cost"), "ok");
}

TEST(Dpdk, AReleaseWithoutTheArraysIsAskedForExtendedStatistics) {
  DpdkHost host;
  host.dpdk.Set("/ethdev/stats,0", R"({"ipackets":30})");
  host.dpdk.Set("/ethdev/xstats,0",
                R"({"rx_good_packets":30,"rx_q0_packets":10,"rx_q1_packets":20})");
  host.Watch(kTwoWorkers);
  host.dpdk.Set("/ethdev/xstats,0", R"({"rx_q0_packets":11,"rx_q1_packets":25})");
  EXPECT_EQ(host.After(1).Value("pmu_thread_packets_total", {{"thread", "w2"}}), 5);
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
  const Scrape back = host.After(1);
  EXPECT_EQ(back.Value("pmu_thread_packets_total", {{"thread", "w1"}}), 7);
  EXPECT_EQ(back.Value("pmu_exporter_gaps_total"), 0);
  EXPECT_EQ(host.dpdk.server.connections, 1);
}

TEST(Dpdk, CountsThatWereOfNoUseForAWhileLeaveAGapAndAStopDoesNot) {
  DpdkHost host;
  host.Watch("");
  ASSERT_TRUE(host.collector.SetStopped({}, true).ok());
  host.After(1);
  ASSERT_TRUE(host.collector.SetStopped({}, false).ok());
  EXPECT_EQ(host.After(1).Value("pmu_exporter_gaps_total"), 0);
  host.dpdk.Set("/ethdev/stats,0", "null");
  EXPECT_EQ(host.After(1).Value("pmu_packet_source_up"), 0);
  host.dpdk.SetQueues(7, 8);
  EXPECT_EQ(host.After(1).Value("pmu_exporter_gaps_total"), 1);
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

// As eal_common_lcore.c writes it. Lcore 1 runs on CPU 3, and lcore 2 on CPU 2.
void SetUsage(FakeDpdk& dpdk, int first, int second, int total) {
  dpdk.Set("/eal/lcore/usage",
           absl::StrCat(R"({"lcore_ids":[1,2],"total_cycles":[)", total, ",", total,
                        R"(],"busy_cycles":[)", first, ",", second, "]}"));
  dpdk.Set("/eal/lcore/info,1", R"({"lcore_id":1,"role":"RTE","cpuset":[3]})");
  dpdk.Set("/eal/lcore/info,2", R"({"lcore_id":2,"role":"RTE","cpuset":[2]})");
}

void WatchLoad(DpdkHost& host, const std::string& selector, const std::string& keys = "") {
  host.Configure(absl::StrCat("window: 1s\ntargets: {t: {", selector, ", bundles: worker-load, ",
                              "packets: {dpdk: {socket: t.sock, ", keys, "}}}}"));
}

TEST(DpdkLoad, GoesToEachLcoresThreadAndTheCostToTheTargetWithoutQueues) {
  DpdkWorkersHost host;
  host.Poll(1);
  SetUsage(host.dpdk, 5, 5, 10);
  host.dpdk.Set("/ethdev/stats,0", R"({"ipackets":7,"imissed":1,"rx_nombuf":1})");
  WatchLoad(host, "threads: {process: pmd}");
  SetUsage(host.dpdk, 255, 505, 1010);
  host.dpdk.Set("/ethdev/stats,0", R"({"ipackets":37,"imissed":7,"rx_nombuf":5})");
  host.Poll(1);
  const Scrape scrape = host.After(0);
  EXPECT_EQ(scrape.Status("t", "worker-load"), "ok");
  EXPECT_EQ(scrape.Value("pmu_thread_load_ratio", {{"thread", "rte-worker-1"}}), 0.25);
  EXPECT_EQ(scrape.Value("pmu_thread_work_ticks_total", {{"thread", "rte-worker-2"}}), 500);
  EXPECT_FALSE(scrape.Has("pmu_thread_work_ticks_per_packet"));
  EXPECT_FALSE(scrape.Has("pmu_thread_dropped_packets_total"));
  EXPECT_EQ(scrape.Value("pmu_target_work_ticks_per_packet"), 25);
  EXPECT_EQ(scrape.Value("pmu_target_dropped_packets_total"), 10);
  EXPECT_EQ(scrape.Value("pmu_target_drop_ratio"), 0.25);
  EXPECT_TRUE(host.kernel.GroupsOn(1).empty());
}

TEST(DpdkLoad, ThatMayHoldTimeOffTheCpuIsPartial) {
  DpdkHost host;
  SetUsage(host.dpdk, 0, 0, 0);
  WatchLoad(host, "cpus: 2-3");
  SetUsage(host.dpdk, 250, 500, 1000);
  const Scrape scrape = host.After(1);
  EXPECT_EQ(scrape.Value("pmu_cpu_load_ratio", {{"cpu", "3"}}), 0.25);
  EXPECT_EQ(scrape.Status("t", "worker-load"), "partial");
  EXPECT_TRUE(scrape.Has("pmu_bundle_problem", {{"cause", "pid_namespace"}}));
}

TEST(DpdkLoad, OfSomeWorkersIsNotSetAgainstThePacketsOrDropsOfAll) {
  DpdkWorkersHost host;
  SetUsage(host.dpdk, 0, 0, 0);
  WatchLoad(host, "threads: {thread: rte-worker-1}");
  SetUsage(host.dpdk, 250, 500, 1000);
  host.dpdk.Set("/ethdev/stats,0", R"({"ipackets":30,"imissed":10})");
  const Scrape scrape = host.After(1);
  EXPECT_EQ(scrape.Value("pmu_thread_load_ratio"), 0.25);
  for (const char* scope : {"thread", "target"}) {
    EXPECT_FALSE(scrape.Has(absl::StrCat("pmu_", scope, "_work_ticks_per_packet")));
    EXPECT_FALSE(scrape.Has(absl::StrCat("pmu_", scope, "_dropped_packets_total")));
  }
}

TEST(DpdkLoad, GoesToTheLcoresCpuAndNotToItsNumber) {
  DpdkHost host;
  SetUsage(host.dpdk, 0, 0, 0);
  WatchLoad(host, "cpus: 1-3", "queues: {3: '0:0', 2: '0:1'}");
  SetUsage(host.dpdk, 250, 500, 1000);
  host.dpdk.SetQueues(10, 5);
  const Scrape scrape = host.After(1);
  EXPECT_EQ(scrape.Value("pmu_cpu_work_ticks_per_packet", {{"cpu", "3"}}), 25);
  EXPECT_EQ(scrape.Value("pmu_cpu_work_ticks_per_packet", {{"cpu", "2"}}), 100);
  EXPECT_FALSE(scrape.Has("pmu_cpu_work_ticks_total", {{"cpu", "1"}}));
  EXPECT_EQ(scrape.Status("t", "worker-load"), "partial");
  EXPECT_THAT(host.Message("t", "worker-load"), HasSubstr("no worker for \"1\""));
}

// The cycles are steady. The work is 900 ticks in the first second, and 100 in the next. Both
// counts of a ratio must cover the same time, whatever is scraped between them.
TEST(DpdkLoad, KeepsStepWithTheKernelsCountsWhateverElseIsScraped) {
  for (const char* other : {"worker-load", "page-faults"}) {
    DpdkHost host;
    host.AddBundle("mixed",
                   "counters: {c: cycles, w: dataplane/work-ticks/}\nmetrics: {both: c / w}");
    SetUsage(host.dpdk, 0, 0, 0);
    host.Configure(
        "window: 1s\ntargets: {t: {cpus: 3, bundles: [mixed, worker-load, page-faults], "
        "packets: {dpdk: {socket: t.sock, queues: {3: '0:0'}}}}}");
    const Scrape first = host.After(1);
    SetUsage(host.dpdk, 900, 0, 1000);
    host.After(1, {other});
    SetUsage(host.dpdk, 1000, 0, 2000);
    const Scrape last = host.After(1, {"mixed"});
    const double cycles = (last.Value("pmu_cpu_c_total") - first.Value("pmu_cpu_c_total")) / 2;
    EXPECT_DOUBLE_EQ(last.Value("pmu_cpu_both"), cycles / 500) << other;
  }
}

TEST(DpdkLoad, ThatIsNotOfferedIsAbsentAndSaysHowToTurnItOn) {
  DpdkWorkersHost host;
  WatchLoad(host, "threads: {process: pmd}");
  for (const char* advice : {"23.03", "does not report its workers' busy and total ticks"}) {
    const Scrape scrape = host.After(1);
    EXPECT_EQ(scrape.Status("t", "worker-load"), "no_match");
    EXPECT_TRUE(scrape.Has("pmu_bundle_problem", {{"cause", "no_dataplane_count"}}));
    EXPECT_FALSE(scrape.Has("pmu_bundle_problem", {{"cause", "no_pmu"}}));
    EXPECT_THAT(host.Message("t", "worker-load"),
                testing::AllOf(HasSubstr(advice), HasSubstr("--record-core-cycles")));
    EXPECT_FALSE(scrape.Has("pmu_thread_work_ticks_total"));
    EXPECT_TRUE(scrape.Has("pmu_target_packets_total"));
    host.dpdk.Set("/eal/lcore/usage", R"({"lcore_ids":[],"total_cycles":[],"busy_cycles":[]})");
  }
  SetUsage(host.dpdk, 7, 7, 9);
  host.Poll(1);
  EXPECT_EQ(host.After(1).Status("t", "worker-load"), "ok");
}

// The kernel's list of sockets is made up. The socket is the fake's, and so this process's.
TEST(DpdkSocket, IsFoundByTheProgramThatListensAndTheErrorNamesThePlacesTried) {
  DpdkWorkersHost host;
  host.Configure("targets: {t: {threads: {process: pmd}, bundles: packet-cost, packets: dpdk}}");
  host.After(1);
  EXPECT_THAT(std::string(host.collector.Describe().targets[0].packet_source->message()),
              testing::AllOf(HasSubstr("/var/run/dpdk/rte/dpdk_telemetry.v2"),
                             HasSubstr("/tmp/dpdk/rte/dpdk_telemetry.v2")));
  const std::string path = host.dir / "dpdk/odd prefix/dpdk_telemetry.v2:1";
  FakeDpdk second(path);
  second.SetQueues(1, 2);
  host.dir.Write(absl::StrCat("proc/", ::getpid(), "/net/unix"),
                 "Num       RefCount Protocol Flags    Type St Inode Path\n"
                 "0000000000000000: 00000002 00000000 00010000 0005 01  4711 " +
                     path + "\n");
  host.collector.Discover();
  EXPECT_EQ(host.After(1).Value("pmu_packet_source_up"), 1);
  EXPECT_EQ(second.server.connections, 1);
}

TEST(DpdkSocket, IsFoundAfterTheProgramsMainThreadHasExited) {
  DpdkWorkersHost host;
  const std::string process = absl::StrCat("proc/", ::getpid());
  const std::string path = host.dir / "dpdk/other/dpdk_telemetry.v2";
  FakeDpdk dpdk(path);
  dpdk.SetQueues(1, 2);
  host.dir.Write(process + "/stat", "1 (pmd) Z 1 1 1 0 -1 4");
  for (const std::string& thread : pmu::ListDirectory(host.dir / (process + "/task")))
    host.dir.Write(absl::StrCat(process, "/task/", thread, "/net/unix"),
                   "0: 2 0 00010000 0005 01 7 " + path);
  host.Configure("targets: {t: {threads: {process: pmd}, bundles: packet-cost, packets: dpdk}}");
  EXPECT_EQ(host.After(1).Value("pmu_packet_source_up"), 1);
}

TEST(DpdkSocket, OfAnotherProgramServesOnlyItsSecondaryProcesses) {
  DpdkWorkersHost host;
  const std::string folder = host.dir / "dpdk/primary";
  FakeDpdk primary(folder + "/dpdk_telemetry.v2");
  primary.SetQueues(1, 2);
  host.dir.Write("proc/net/unix", "0: 2 0 00010000 0005 01 7 " + folder + "/dpdk_telemetry.v2\n");
  // While nothing is selected, the source takes the host's only DPDK.
  host.Configure(
      "targets: {t: {threads: {process: late}, bundles: packet-cost, packets: {dpdk: {queues: {w: "
      "['0:0', '0:1']}}}}}");
  host.AddThread(70, "late", 71, "w", 1);
  host.collector.Discover();
  const Scrape unrelated = host.After(1);
  EXPECT_EQ(unrelated.Value("pmu_packet_source_up"), 0);
  EXPECT_FALSE(unrelated.Has("pmu_thread_packets_total"));
  host.dir.Write("proc/70/net/unix", "0: 2 0 00000000 0002 01 8 " + folder + "/mp_socket_70_1f\n");
  host.collector.Discover();
  EXPECT_TRUE(host.After(1).Has("pmu_thread_packets_total"));
}

TEST(DpdkSocket, IsFoundBelowTheProgramsOwnRoot) {
  DpdkWorkersHost host;
  const std::string process = absl::StrCat("proc/", ::getpid());
  FakeDpdk contained(host.dir / (process + "/root/run/dpdk/in-a-pod/dpdk_telemetry.v2"));
  contained.SetQueues(1, 2);
  host.dir.Write(process + "/net/unix",
                 "0: 2 0 00010000 0005 01 7 /var/run/dpdk/in-a-pod/dpdk_telemetry.v2\n");
  host.Configure("targets: {t: {threads: {process: pmd}, bundles: packet-cost, packets: dpdk}}");
  EXPECT_EQ(host.After(1).Value("pmu_packet_source_up"), 1);
}

}  // namespace
}  // namespace exporter
