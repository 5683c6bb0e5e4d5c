#include <gmock/gmock.h>

#include "tests/support/rig.h"

// Bundles with `sum: socket`, and what the units of PCIe and UPI lead to.
namespace exporter {
namespace {

using testing::HasSubstr;
using testing_support::Rig;
using testing_support::Scrape;

// On each socket, the three uncore_cha units count 40, 41 and 42 in a tick, and the two uncore_imc
// units 30 and 31. The second socket counts ten times as much.
class SocketSums : public testing::Test {
 protected:
  SocketSums() {
    rig.kernel.per_tick = [](const auto& event) { return event.type * (event.cpu == 0 ? 1 : 10); };
    rig.AddBundle("mixed", R"(sum: socket
counters: {asked: uncore_cha/event=0x50/, read: uncore_imc/event=4/, first: cha_0/event=1/, ticks: msr/tsc/}
metrics: {served_ratio: read / asked, mean: asked / units.asked, first_ratio: first / ticks})");
  }

  Scrape Count(const std::string& target) {
    rig.Configure("targets: {t: {" + target + "}}");
    return rig.After(1);
  }

  Rig rig{"two-sockets"};
  const testing_support::LabelMap first = {{"socket", "0"}};
  const testing_support::LabelMap second = {{"socket", "1"}};
};

TEST_F(SocketSums, MixFamiliesWithOneSeriesForEachSocket) {
  const Scrape scrape = Count("uncore: all, bundles: [mixed, memory-bandwidth]");
  EXPECT_EQ(scrape.Status("t", "mixed"), "ok");
  EXPECT_EQ(scrape.Value("pmu_uncore_asked_total", first), 123'000);
  EXPECT_EQ(scrape.Value("pmu_uncore_asked_total", second), 1'230'000);
  EXPECT_EQ(scrape.Value("pmu_uncore_first_total", first), 40'000);
  EXPECT_DOUBLE_EQ(scrape.Value("pmu_uncore_served_ratio", second), 61.0 / 123);
  EXPECT_DOUBLE_EQ(scrape.Value("pmu_uncore_first_ratio", second), 40.0 / 9);
  EXPECT_EQ(scrape.Value("pmu_uncore_mean", first), 41'000);
  EXPECT_EQ(scrape.Sum("pmu_uncore_enabled_seconds_total", {{"bundle", "mixed"}}), 2);
  EXPECT_EQ(scrape.Value("pmu_bundle_instances", {{"bundle", "mixed"}, {"state", "counting"}}), 2);
  EXPECT_EQ(scrape.Select("pmu_uncore_memory_read_bytes_total").size(), 4);
}

TEST_F(SocketSums, CarryOnThroughAReload) {
  Count("uncore: all, bundles: mixed");
  const std::size_t open = rig.kernel.open_count();
  const Scrape scrape = Count("uncore: all, bundles: mixed");
  EXPECT_GE(scrape.Value("pmu_uncore_enabled_seconds_total", first), 2);
  EXPECT_DOUBLE_EQ(scrape.Value("pmu_uncore_read_total", first),
                   61'000 * scrape.Value("pmu_uncore_enabled_seconds_total", first));
  EXPECT_EQ(rig.kernel.open_count(), open);
}

TEST_F(SocketSums, AreAbsentRatherThanOverSomeUnits) {
  for (const auto& [target, reason] :
       {std::pair{"uncore: [uncore_cha_0, uncore_imc]", "does not select uncore_cha_1"},
        {"uncore: all, exclude_cpus: [0, 2]", "in exclude_cpus"}}) {
    EXPECT_FALSE(Count(std::string(target) + ", bundles: mixed").Has("pmu_uncore_asked_total"));
    EXPECT_THAT(rig.Message("t", "mixed"), HasSubstr(reason));
  }
  const Scrape scrape = Count("uncore: all, exclude_cpus: 2, bundles: mixed");
  EXPECT_EQ(scrape.Status("t", "mixed"), "partial");
  EXPECT_EQ(scrape.Select("pmu_uncore_asked_total").size(), 1);
  EXPECT_THAT(rig.kernel.GroupsOn(2), testing::IsEmpty());
}

TEST_F(SocketSums, AreMissingOnASocketThatLacksAFamily) {
  for (const char* unit : {"0", "1"})
    rig.dir.Write(absl::StrCat("sys/bus/event_source/devices/uncore_imc_", unit, "/cpumask"),
                  "0\n");
  const Scrape scrape = Count("uncore: all, bundles: [mixed, numa-reads]");
  EXPECT_EQ(scrape.Status("t", "mixed"), "partial");
  EXPECT_THAT(rig.Message("t", "mixed"), HasSubstr("no uncore_imc on socket 1"));
  EXPECT_FALSE(scrape.Has("pmu_uncore_asked_total", second));
  EXPECT_EQ(scrape.Status("t", "numa-reads"), "ok");
}

TEST_F(SocketSums, AreAbsentWhileOneUnitHasNoCountersFree) {
  rig.kernel.units.at(42).held = 4;
  const Scrape starved = Count("uncore: all, bundles: mixed");
  EXPECT_EQ(starved.Status("t", "mixed"), "not_scheduled");
  EXPECT_FALSE(starved.Has("pmu_uncore_asked_total"));
  EXPECT_FALSE(rig.AfterRounds(2).Has("pmu_uncore_served_ratio"));
  rig.kernel.units.at(42).held = 0;
  rig.AfterRounds(8);
  const Scrape freed = rig.After(1);
  EXPECT_EQ(rig.StatusAfterGaps("mixed"), "ok");
  EXPECT_DOUBLE_EQ(freed.Value("pmu_uncore_served_ratio", first), 61.0 / 123);
}

TEST_F(SocketSums, AreAbsentIfOneUnitRefusesToOpen) {
  rig.kernel.units.at(41).general = 0;
  const Scrape scrape = Count("uncore: all, bundles: mixed");
  EXPECT_EQ(scrape.Value("pmu_bundle_up"), 0);
  EXPECT_FALSE(scrape.Has("pmu_uncore_asked_total"));
}

TEST_F(SocketSums, FollowTheUnitsToAnotherCpu) {
  Count("uncore: all, bundles: mixed");
  rig.SetOnline(2, false);
  for (const char* unit : {"cha_0", "cha_1", "cha_2", "imc_0", "imc_1"})
    rig.dir.Write(absl::StrCat("sys/bus/event_source/devices/uncore_", unit, "/cpumask"), "0,3\n");
  EXPECT_FALSE(rig.After(1).Has("pmu_uncore_served_ratio", second));
  rig.AfterRounds(3);
  const Scrape scrape = rig.After(3);
  EXPECT_EQ(rig.StatusAfterGaps("mixed"), "ok");
  EXPECT_DOUBLE_EQ(scrape.Value("pmu_uncore_served_ratio", second), 61.0 / 123);
}

TEST_F(SocketSums, SplitOnlyWithLeaveAndScaleEachUnit) {
  std::string wide = "sum: socket\ncounters:\n";
  for (int i = 1; i <= 8; ++i) absl::StrAppend(&wide, "  w", i, ": cha/event=", i, "/\n");
  rig.AddBundle("whole", wide);
  rig.AddBundle("spread", wide + "split: true");
  const Scrape scrape = Count("uncore: all, bundles: [whole, spread]");
  EXPECT_EQ(scrape.Status("t", "whole"), "does_not_fit");
  EXPECT_EQ(scrape.Value("pmu_uncore_w8_total", first), 123'000);
  EXPECT_EQ(scrape.Value("pmu_uncore_running_seconds_total", first), 0.5);
}

TEST_F(SocketSums, AreSuggestedForAFormulaThatMixesFamilies) {
  rig.AddBundle("m", "counters: {a: cha/event=1/, b: imc/event=1/}\nmetrics: {r: a / b}");
  Count("uncore: all, bundles: m");
  const auto snapshot = rig.collector.Read();
  EXPECT_THAT(testing_support::NotesOf(*snapshot->targets[0].bundles[0].tables.at(0).plan),
              testing::ElementsAre(HasSubstr("sum: socket")));
}

// The files are as Documentation/ABI/testing/sysfs-devices-mapping describes them.
TEST(UnitWiring, NamesTheBusNicsAndInterfacesOfEachStackOnEachSocket) {
  Rig rig(R"(include two-sockets
[@uncore_iio_1]
die0 = 0000:17
die1 = 0000:85
[@uncore_upi_0]
die1 = upi_1,die_0
[sys/devices/pci0000:85]
0000:85:05.0/class = 0x088000
0000:85:00.0/class = 0x060400
[sys/devices/pci0000:85/0000:85:00.0]
0000:86:00.0/class = 0x020000
0000:86:00.0/net/ens"1/mtu = 1500
0000:86:00.1/class = 0x020000
0000:86:02.0/class = 0x020000
0000:86:02.0/physfn/class = 0x020000
0000:86:02.0/net/vf0/mtu = 1500
)");
  rig.Configure("targets: {t: {uncore: all, bundles: [pcie-bandwidth, socket-links]}}");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Select("pmu_uncore_info").size(), 3);
  EXPECT_TRUE(scrape.Has("pmu_uncore_info", {{"socket", "0"}, {"pci_bus", "0000:17"}}));
  EXPECT_TRUE(scrape.Has("pmu_uncore_info", {{"socket", "1"}, {"peer", "upi_1,die_0"}}));
  const testing_support::LabelMap stack = {{"socket", "1"}, {"unit", "uncore_iio_1"}};
  const auto info = scrape.Select("pmu_uncore_info", stack).at(0).labels;
  EXPECT_EQ(info.at("nics"), "0000:86:00.0,0000:86:00.1");
  EXPECT_EQ(info.at("interfaces"), "ens\"1");

  rig.dir.Write("sys/devices/pci0000:85/0000:85:00.0/0000:86:00.1/net/ens2/mtu", "1500");
  const Scrape later = rig.AfterRounds(1);
  EXPECT_TRUE(later.Has("pmu_uncore_info", {{"interfaces", "ens\"1,ens2"}}));
  EXPECT_EQ(later.Status("t", "pcie-bandwidth"), "ok");
  EXPECT_EQ(later.Value("pmu_uncore_device_read_bytes_total", stack), 3000 * 4);
}

// Each die's CPU is in the cpumask, as on Linux 6.1. Cascade Lake-AP has a meter for each die.
TEST(Energy, OfAPackageWithTwoDiesIsCountedOnceForEachMeter) {
  for (const auto& [vendor, meters] : {std::pair{"AuthenticAMD\ncpu family : 23\nmodel : 1", 1},
                                       {"GenuineIntel\ncpu family : 6\nmodel : 85", 2}}) {
    Rig rig("two-sockets");
    rig.dir.Write("proc/cpuinfo", absl::StrCat("vendor_id : ", vendor, "\n"));
    rig.dir.Write("sys/bus/event_source/devices/power/cpumask", "0-3\n");
    rig.kernel.per_tick = [](const auto&) { return 1ULL << 32; };
    rig.AddBundle("sum", "sum: socket\ncounters: {joules: power/energy-pkg/}");
    rig.Configure("targets: {t: {uncore: all, bundles: [energy, sum]}}");
    const Scrape scrape = rig.After(1);
    for (const char* socket : {"0", "1"}) {
      EXPECT_EQ(scrape.Sum("pmu_uncore_package_joules_total", {{"socket", socket}}), meters * 1000);
      EXPECT_EQ(scrape.Value("pmu_uncore_joules_total", {{"socket", socket}}), meters * 1000);
    }
  }
}

TEST(UnitsNamedByAddress, AreOneFamilyWhoseSumIsComplete) {
  std::string tree = "include neoverse-n1\n";
  int type = 50;
  for (const char* address : {"300020", "5fffe0102", "e8", "fffe"}) {
    absl::StrAppend(&tree, "units smmuv3_pmcg_", address, " 1 ", type++,
                    " 4\nformat/event = config:0-15\nevents/transaction = event=1\n");
  }
  Rig rig(tree);
  rig.AddBundle(
      "b",
      "sum: socket\ncounters: {all: smmuv3_pmcg/transaction/, one: smmuv3_pmcg_e8/transaction/}");
  rig.Configure("targets: {t: {uncore: smmuv3_pmcg, bundles: b}}");
  const Scrape scrape = rig.After(1);
  EXPECT_NEAR(scrape.Value("pmu_uncore_all_total"), 4000, 10);
  EXPECT_NEAR(scrape.Value("pmu_uncore_one_total"), 1000, 10);
  for (const char* word : {"amd_df", "uncore_d2d", "cstate_die", "uncore_imc_free_running"})
    EXPECT_EQ(pmu::Source{.name = word}.Family(), word);
}

}  // namespace
}  // namespace exporter
