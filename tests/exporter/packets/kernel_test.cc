#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "tests/support/rig.h"

namespace exporter {
namespace {

using testing_support::Rig;
using testing_support::Scrape;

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
      "window: 1s\ntargets: {t: {cpus: all, bundles: [inst-and-clock, page-faults], "
      "packets: {interfaces: ['eth.*']}}}");
  set(800, 700);
  EXPECT_EQ(rig.After(1).Value("pmu_target_cycles_per_packet"), 4 * 1000 / 500);
  set(1, 1500);
  const Scrape cleared = rig.After(1);
  EXPECT_FALSE(cleared.Has("pmu_target_cycles_per_packet"));
  EXPECT_EQ(cleared.Status("t", "inst-and-clock"), "partial");
  EXPECT_EQ(cleared.Status("t", "page-faults"), "ok");
  set(101, 1600);
  EXPECT_EQ(rig.After(1).Value("pmu_target_cycles_per_packet"), 4 * 1000 / 200);
  set(0, 1600);
  EXPECT_EQ(rig.After(1).Value("pmu_target_packets_total"), 500 + 200);
}

// The second round has the proportions that were measured under an XDP program that dropped all.
TEST(KernelPackets, AreWithheldWhileFramesGoAroundTheReceivePathButNotUnderGro) {
  Rig rig("zen4");
  std::uint32_t passes = 0;
  std::uint64_t frames = 0;
  const auto receive = [&](int more_frames, int more_passes) {
    rig.SetKernelPackets({passes += more_passes, 0, 0, 0});
    rig.dir.Write("proc/net/dev", absl::StrCat("  eth0: 1 ", frames += more_frames, " 0\n"));
  };
  receive(9'000'000, 5);
  rig.Configure("window: 1s\ntargets: {t: {cpus: 0, bundles: packet-cost, packets: kernel}}");
  receive(450'000, 10'000);
  EXPECT_TRUE(rig.After(1).Has("pmu_cpu_cpu_seconds_per_packet"));
  receive(500'000, 11);
  const Scrape bypassed = rig.After(1);
  EXPECT_FALSE(bypassed.Has("pmu_cpu_cpu_seconds_per_packet"));
  EXPECT_EQ(bypassed.Value("pmu_packet_source_up"), 0);
  EXPECT_THAT(std::string(rig.collector.Describe().targets[0].packet_source->message()),
              testing::HasSubstr("XDP"));
  for (int round = 0; round < 2; ++round) {
    receive(5000, 5000);
    EXPECT_EQ(rig.After(1).Has("pmu_cpu_cpu_seconds_per_packet"), round == 1);
  }
}

TEST(KernelPackets, AreHeldAgainstTheHostsInterfacesFromWithinAPod) {
  Rig rig("zen4");
  rig.SetKernelPackets({0, 0, 0, 0});
  rig.dir.Write("proc/net/dev", "  eth0: 1 5 0\n");
  rig.dir.Write("proc/1/net/dev", "  eth0: 1 5 0\n");
  rig.Configure("targets: {t: {cpus: 0, bundles: packet-cost, packets: kernel}}");
  EXPECT_EQ(rig.After(1).Value("pmu_packet_source_up"), 1);
  rig.dir.Write("proc/1/net/dev", "  eth0: 1 500000 0\n");
  EXPECT_EQ(rig.After(1).Value("pmu_packet_source_up"), 0);
}

}  // namespace
}  // namespace exporter
