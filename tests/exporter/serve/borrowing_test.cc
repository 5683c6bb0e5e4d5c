#include <gmock/gmock.h>

#include "exporter/cli/measure/explanation.h"
#include "exporter/cli/statistics.h"
#include "exporter/serve/control.h"
#include "tests/support/fake_vpp.h"
#include "tests/support/rig.h"

// `explain --target` and `record --duration`, on the real collector and a fake Skylake.
namespace exporter {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Borrowing : public testing::Test {
 protected:
  static constexpr std::uint64_t kL3Stalls = 0x60006a3;
  static constexpr std::uint64_t kPort0 = 0x1a1;

  Borrowing() {
    rig.kernel.per_tick = [this](const auto& event) {
      return 1000 * (rates.contains(event.config) ? rates.at(event.config) : 1);
    };
    rig.AddThread(50, "vpp_main", 51, "vpp_wk_0", 1);
  }

  Json Ask(const ControlRequest& request, Loans::Borrower client = 1) {
    return ParseJson(AnswerControl(request.Text(), rig.collector, absl::OkStatus, {}, {}, client));
  }

  // Takes a look, lets a second pass, and does so again.
  Json Explain(int looks) {
    Json target = Ask({"explain", {}, "t"})["targets"][0];
    for (int look = 1; look < looks; ++look) {
      PassSecond();
      target = Ask({"explain", {}, "t"})["targets"][0];
    }
    return ListVerdicts(target, "");
  }

  void PassSecond() {
    rig.kernel.Sleep(std::chrono::seconds(1));
    each_second();
  }

  bool IsCounted(std::uint64_t code) {
    bool is_open = false;
    const auto rate = std::exchange(rig.kernel.per_tick, [&](const auto& event) {
      is_open |= event.config == code;
      return std::uint64_t{0};
    });
    rig.kernel.Sleep(std::chrono::milliseconds(30));
    rig.kernel.per_tick = rate;
    return is_open;
  }

  // Of 4,000 slots, 1,000 retire and 2,800 are blocked. 40% of the cycles wait for DRAM.
  std::map<std::uint64_t, std::uint64_t> rates = {
      {0x3c, 1000},     {0xc0, 1000},     {0x2c2, 1000},     {0x10e, 1000},
      {0x19c, 200},     {0x40004a3, 600}, {0x140014a3, 500}, {0xc000ca3, 470},
      {0x50005a3, 440}, {kL3Stalls, 400}, {0x1000248, 0}};
  std::function<void()> each_second = [] {};
  testing_support::Rig rig{"skylake-sp"};
};

TEST_F(Borrowing, CountsOnlyTheChildrenOfWhatStandsOutAndLeavesNoTrace) {
  rig.Configure("targets: {t: {threads: {process: vpp_main}, bundles: inst-and-clock}}");
  const std::size_t descriptors = rig.kernel.open_count();
  const testing_support::Scrape before = rig.After(1);
  Explain(1);
  EXPECT_FALSE(IsCounted(kL3Stalls));
  const Json verdicts = Explain(4);
  EXPECT_EQ(verdicts[0]["path"], Json({"backend_bound", "memory_bound", "dram_bound"})) << verdicts;
  EXPECT_EQ(
      verdicts[0]["locate"],
      "perf record -e mem_load_retired.l3_miss:P -t \"$(pgrep -wx -d, -- vpp_wk_0)\" -- sleep 10");
  EXPECT_THAT(
      RenderVerdicts(verdicts, {}, false),
      ContainsRegex("dram_bound +40.0% +cycles +10%, Intel's +<- cause\n.*Cause: dram_bound, 40.0% "
                    "of cycles.*\nRemedy: Prefetch.*\nFind the code: perf record"));
  const testing_support::Scrape meanwhile = rig.After(1);
  EXPECT_EQ(meanwhile.samples().size(), before.samples().size());
  EXPECT_EQ(meanwhile.Status("t", "inst-and-clock"), "ok");
  EXPECT_THAT(JsonText(Ask({"active"}, 2)), Not(HasSubstr("topdown")));
  EXPECT_FALSE(rig.collector.CheckSelection({"topdown/1"}).ok());
  EXPECT_TRUE(IsCounted(kL3Stalls));
  EXPECT_FALSE(IsCounted(kPort0));
  rig.collector.EndLoan(1);
  EXPECT_EQ(rig.kernel.open_count(), descriptors);
  EXPECT_EQ(rig.After(1).Sum("pmu_exporter_gaps_total"), 0);
  EXPECT_GT(Ask({"statistics"}, 2)["targets"][0]["bundles"][0]["tables"][0]["rows"][0]["seconds"],
            6);
}

TEST_F(Borrowing, FollowsAUsersBundleBelowTheShippedOnes) {
  rig.AddBundle("remote", R"(
counters: {far: MEM_LOAD_RETIRED.L3_MISS, all: cycles}
metrics: {far_ratio: 300 * far / all}
categories: {far_memory: {metric: far_ratio, parent: DRAM_Bound, threshold: 25%, remedy: Pin it.}})");
  rig.Configure("targets: {t: {cpus: 1, bundles: scheduler}}");
  const Json verdicts = Explain(6);
  EXPECT_THAT(RenderVerdicts(verdicts, {}, false),
              ContainsRegex("far_memory +30.0% +25%, from the bundle remote +<- cause.*Remedy: Pin "
                            "it.\nFind the code: "
                            "perf record -e mem_load_retired.l3_miss:P -C 1 "))
      << verdicts;
}

TEST_F(Borrowing, ShowsTheSameVerdictInTheTableOfTopdownAndNoneForImpossibleCounts) {
  rig.Configure("window: 0s\ntargets: {t: {cpus: 1, bundles: topdown}}");
  EXPECT_EQ(rig.After(1).Status("t", "topdown"), "ok");
  EXPECT_THAT(RenderStatistics(Ask({"statistics"}), {}), ContainsRegex("\n1 +memory_bound +25.0%"));
  rates[0x10e] = 500'000;
  const testing_support::Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Status("t", "topdown"), "partial");
  EXPECT_EQ(scrape.Value("pmu_bundle_problem", {{"cause", "impossible"}}), 1);
  EXPECT_THAT(scrape.Select("pmu_cpu_topdown_ratio"), testing::IsEmpty());
  EXPECT_THAT(RenderStatistics(Ask({"statistics"}), {}),
              HasSubstr("No verdict: The counts contradict"));
  rates[0x10e] = 1000;
  EXPECT_EQ(rig.After(1).Status("t", "topdown"), "ok");
}

TEST_F(Borrowing, GivesTheCostOfAPacketForABusyWorkerAndNoVerdictForAnIdleOne) {
  rig.dir.Write("proc/cpuinfo",
                "bogomips : 4000\n" + pmu::ReadFile(rig.dir / "proc/cpuinfo").value());
  testing_support::SegmentGraph graph;
  std::uint64_t packets = 10'000'000;
  std::uint64_t received = 0;
  const auto segment = [&] {
    const std::uint64_t work = 100 * packets;
    graph.Refresh(
        {{"dpdk-input", packets / 10 + (10'000'000 - packets), packets, 2'000'000'000 - work},
         {"ip4-lookup", packets / 10, packets, work}},
        1);
    return testing_support::SegmentBuilder({"a"}, {{0}, {received += packets}}, 4, graph).bytes;
  };
  const testing_support::FakeVpp vpp(rig.dir / "s", segment());
  each_second = [&] { rig.SetCpuShare(50, 51, 1), vpp.Overwrite(segment()); };
  rig.Configure(
      "targets: {t: {threads: {process: vpp_main}, packets: {vpp: {socket: s}}, bundles: "
      "scheduler}}");
  EXPECT_THAT(RenderVerdicts(Explain(6), {}, false),
              HasSubstr("Cost: dram_bound takes about 80 of the 200 ticks of each packet."));
  rig.collector.EndLoan(1);
  packets = 100'000;
  const Json idle = Explain(6)[0];
  EXPECT_THAT(idle["declined"].get<std::string>(), HasSubstr("nearly idle")) << idle;
}

TEST_F(Borrowing, TakesNoCounterFromAStoppedDaemonAndOutlastsAReload) {
  const std::string config = "targets: {t: {threads: {pid: 50}, bundles: inst-and-clock}}";
  rig.Configure(config);
  Ask({"stop"}, 2);
  EXPECT_THAT(Explain(2)[0]["declined"].get<std::string>(), HasSubstr("pmu_exporter start"));
  EXPECT_EQ(rig.kernel.open_count(), 0);
  Ask({"start"}, 2);
  rig.Configure(config);
  EXPECT_EQ(Explain(2)[0]["declined"], "");
  rig.Configure("targets: {other: {cpus: 1, bundles: scheduler}}");
  EXPECT_THAT(TextIn(Ask({"explain", {}, "t"}), "error"), HasSubstr("unknown target"));
}

TEST_F(Borrowing, GivesEachBorrowerSlicesOfItsOwnOnTheEventsThatAreOpenAnyway) {
  rig.Configure("targets: {t: {threads: {pid: 50}, bundles: inst-and-clock}}");
  const std::size_t descriptors = rig.kernel.open_count();
  const auto slice = [&](Loans::Borrower client) {
    return Ask({"slice"}, client)["targets"][0]["bundles"][0]["tables"][0]["rows"][0]["counts"][0];
  };
  slice(1);
  PassSecond();
  slice(2);
  PassSecond();
  Ask({"reset"}, 9);
  EXPECT_NEAR(slice(1), 2e9, 1e8);
  PassSecond();
  EXPECT_NEAR(slice(1), 1e9, 1e7);
  EXPECT_NEAR(slice(2), 2e9, 1e8);
  EXPECT_EQ(rig.kernel.open_count(), descriptors);
  for (const Loans::Borrower client : {3, 4})
    EXPECT_FALSE(Ask({"slice"}, client).contains("error"));
  EXPECT_THAT(TextIn(Ask({"slice"}, 5), "error"), HasSubstr("already counts for 4"));
}

}  // namespace
}  // namespace exporter
