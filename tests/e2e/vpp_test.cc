#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "exporter/packets/worker_clock.h"
#include "tests/support/daemon.h"
#include "tests/support/fake_vpp.h"
#include "tests/support/workload.h"

namespace testing_support {
namespace {

// The expected values are those of the captures' FORMAT.md, from segment a to segment b.
TEST(VppCaptures, GiveEachNodeItsFiguresAndTheWorkerTheirSum) {
  SKIP_WITHOUT_TEST_DATA("vpp");
  const Worker worker("vpp_wk_0");
  Daemon daemon;
  const FakeVpp vpp(daemon.dir / "stats.sock", CapturedSegment("segment_a"));
  daemon.Start(absl::StrCat(
      kEager, "targets:\n  graph: {nodes: {vpp: {socket: stats.sock}}, bundles: worker-load}\n",
      "  router: {threads: {pid: ", ::getpid(), ", thread: vpp_wk_0}, bundles: worker-load, ",
      "packets: {vpp: {socket: stats.sock}}}"));
  EXPECT_EQ(daemon.Metrics().Select("pmu_region_work_ticks_total").size(), 10);
  daemon.process->Signal(SIGSTOP);  // A real VPP never changes all of its segment at once.
  vpp.Overwrite(CapturedSegment("segment_b"));
  daemon.process->Signal(SIGCONT);
  const Scrape scrape = daemon.AwaitSeries("pmu_region_work_ticks_per_packet");
  for (const auto& [node, calls, packets, ticks] :
       {std::tuple{"ip4-lookup", 1293 - 431, 330'000 - 110'000, 40'336'738.0 - 10'013'640},
        {"ip4-rewrite", 1173 - 391, 300'000 - 100'000, 37'500'008 - 9'287'746},
        {"error-drop", 120 - 40, 30'000 - 10'000, 1'007'994 - 284'466}}) {
    const LabelMap labels = {
        {"process", "vpp_main"}, {"thread", "vpp_wk_0"}, {"code_region", node}};
    EXPECT_EQ(scrape.Value("pmu_region_calls_total", labels), calls);
    EXPECT_EQ(scrape.Value("pmu_region_packets_total", labels), packets);
    EXPECT_EQ(scrape.Value("pmu_region_work_ticks_total", labels), ticks);
    EXPECT_DOUBLE_EQ(scrape.Value("pmu_region_work_ticks_per_packet", labels), ticks / packets);
    EXPECT_EQ(scrape.Value("pmu_region_enabled_seconds_total", labels), 4);
  }
  EXPECT_EQ(scrape.Status("graph", "worker-load"), "ok");
  EXPECT_LE(scrape.Value("pmu_thread_work_ticks_total"),
            scrape.Sum("pmu_region_work_ticks_total") + 10);
  EXPECT_FALSE(scrape.Has("pmu_thread_drop_ratio"));
}

TEST(VppRefreshes, AreEachFollowedIfTheyComeFasterThanDiscovery) {
  Daemon daemon;
  SegmentGraph graph{
      .heartbeat = 1000, .last_update = 100, .nodes = {{"a", 1, 1, 1}, {"b", 1, 1, 1}}};
  const auto segment = [&] { return SegmentBuilder({"eth0"}, {{0}, {0}}, 4, graph).bytes; };
  const FakeVpp vpp(daemon.dir / "stats.sock", segment());
  daemon.Start(absl::StrCat(
      kEager, "targets: {g: {nodes: {vpp: {socket: stats.sock}}, bundles: worker-load}}"));
  const auto has_follower = [&] {
    return std::ranges::any_of(exporter::ReadWorkerThreads({}, daemon.process->pid()),
                               [](const auto& thread) { return thread.name == "pmu-vpp"; });
  };
  const auto advance = [&](std::uint64_t refreshes) {
    graph.heartbeat += refreshes;
    vpp.Overwrite(segment());
    daemon.Metrics();
  };
  for (int i = 0; i < 5; ++i) advance(1);
  EXPECT_FALSE(has_follower());
  for (int i = 0; i < 3; ++i) advance(2);
  EXPECT_TRUE(Eventually(has_follower));
}

}  // namespace
}  // namespace testing_support
