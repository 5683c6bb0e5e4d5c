#include <gmock/gmock.h>

#include "absl/strings/str_join.h"
#include "tests/support/rig.h"

// What the kernel's drivers do on particular CPUs.
namespace exporter {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing_support::FakeEvent;
using testing_support::Rig;
using testing_support::Scrape;

constexpr const char* kDevices = "sys/bus/event_source/devices/";

std::vector<bool> LongEventsOf(const std::vector<FakeEvent>& group) {
  std::vector<bool> are_long;
  are_long.reserve(group.size());
  for (const FakeEvent& event : group) are_long.push_back(event.is_long);
  return are_long;
}

TEST(ArmCounters, AreLongForCyclesAndForAllWhereThatIsFree) {
  for (const bool is_free : {false, true}) {
    Rig rig("neoverse-n1");
    rig.pmu().has_long_counters = is_free;
    rig.Configure("targets: {t: {cpus: 0, bundles: inst-and-clock}}");
    EXPECT_THAT(LongEventsOf(rig.kernel.GroupsOn(0).at(0)), ElementsAre(is_free, true));
  }
}

TEST(ArmCounters, StayShortWhereLongOnesWouldNotFit) {
  Rig rig("neoverse-n1");
  rig.AddThread(50, "app", 51, "w", 1);
  rig.AddBundle("p", "requires: {vendor: arm}\ncounters: {c: cycles, d: r1, e: r2, f: r3, g: r4}");
  rig.Configure(
      "targets: {host: {cpus: all, bundles: inst-and-clock}, t: {threads: {process: app}, bundles: "
      "p}}");
  EXPECT_EQ(rig.After(1).Status("t", "p"), "ok");
}

TEST(Xeon6, GivesBothSubChannelsOnAKernelThatNamesOne) {
  for (const char* model : {"173", "175", "182", "221"}) {
    Rig rig("graniterapids");
    rig.dir.Write("proc/cpuinfo",
                  absl::StrCat("vendor_id : GenuineIntel\ncpu family : 6\nmodel : ", model));
    rig.kernel.per_tick = [](const FakeEvent& event) {
      return event.config == 0xcf05 ? 2 : event.config == 0xcf06 ? 3 : 0;
    };
    rig.Configure("targets: {t: {uncore: uncore_imc_0, bundles: memory-bandwidth}}");
    EXPECT_EQ(rig.After(1).Value("pmu_uncore_memory_bytes_per_second", {{"direction", "read"}}),
              5 * 64 * 1000)
        << model;
  }
}

TEST(Xeon6, ThatTheKernelDoesNotKnowCountsOnlyArchitecturalEvents) {
  Rig rig("graniterapids");
  rig.dir.Write(absl::StrCat(kDevices, "cpu/caps/pmu_name"), "generic_arch_v5+\n");
  rig.Configure("targets: {t: {cpus: 0, bundles: [inst-and-clock, tlb]}}");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Status("t", "inst-and-clock"), "ok");
  EXPECT_EQ(scrape.Status("t", "tlb"), "no_pmu");
  EXPECT_THAT(rig.Message("t", "tlb"), HasSubstr("newer kernel"));
}

TEST(UnknownIntelCpu, GetsNoMemoryBandwidthThatNobodyChecked) {
  Rig rig("graniterapids");
  rig.dir.Write("proc/cpuinfo", "vendor_id : GenuineIntel\ncpu family : 19\nmodel : 1\n");
  rig.Configure("targets: {t: {uncore: all, bundles: memory-bandwidth}}");
  EXPECT_EQ(rig.After(1).Status("t", "memory-bandwidth"), "wrong_cpu");
}

TEST(WithoutEfficiencyCores, AThreadHasOneGroupAndIsScaled) {
  Rig rig("no-efficiency-cores");
  rig.AddThread(50, "app", 51, "w", 1);
  rig.Configure("targets: {t: {threads: {process: app}, bundles: [frontend-sources, tlb]}}");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Status("t", "frontend-sources"), "ok");
  EXPECT_EQ(scrape.Value("pmu_thread_cached_operations_total"), 1000);
  EXPECT_EQ(scrape.Value("pmu_thread_running_seconds_total", {{"bundle", "tlb"}}), 0.5);
}

TEST(ArrowLake, RanksItsLowPowerCoresLast) {
  testing_support::FakeHost host("alderlake");
  host.dir.Write(absl::StrCat(kDevices, "cpu_lowpower/type"), "11");
  host.dir.Write(absl::StrCat(kDevices, "cpu_lowpower/cpus"), "7");
  host.dir.Write("sys/devices/system/cpu/cpu7/cpu_capacity", "300");
  std::vector<std::string> kinds;
  for (const pmu::Core& core : host.Machine().cores)
    kinds.push_back(core.source.name + " " + core.core_type);
  EXPECT_THAT(kinds, ElementsAre("cpu_core performance", "cpu_atom efficiency",
                                 "cpu_lowpower cpu_lowpower"));
}

TEST(ArrowLake, GivesEachOfThreeKindsOfCoreItsOwnTable) {
  Rig rig(
      "include alderlake\n[proc]\ncpuinfo = vendor_id : GenuineIntel\\ncpu family : 6\\nmodel : "
      "197\n"
      "[@cpu_atom]\ncpus = 4-6\n[@cpu_lowpower]\ntype = 11\ncpus = 7\nformat/event = config:0-7\n"
      "events/cpu-cycles = event=0x3c\npmu cpu_lowpower 8\n");
  rig.kernel.per_tick = [](const FakeEvent& event) { return event.config; };
  std::string map;
  std::vector<std::string> in_one_file;
  for (const auto& [role, unit, code] : {std::tuple{"Atom", "cpu_atom", 2},
                                         {"LowPower_Atom", "cpu_lowpower", 3},
                                         {"Core", "cpu_core", 1}}) {
    const std::string event = absl::StrCat(R"({"EventName": "WALKS", "EventCode": ")", code, "\"");
    absl::StrAppend(&map, "GenuineIntel-6-C5,V1,/", unit, ".json,hybridcore,,,", role, "\n");
    rig.dir.Write(absl::StrCat("intel/", unit, ".json"), "[" + event + "}]");
    in_one_file.push_back(absl::StrCat(event, R"(, "Unit": ")", unit, "\"}"));
  }
  rig.dir.Write("intel/mapfile.csv", map);
  rig.dir.Write("linux/x86/mapfile.csv", "GenuineIntel-6-C5,v1,arrowlake,core\n");
  rig.dir.Write("linux/x86/arrowlake/all.json", "[" + absl::StrJoin(in_one_file, ",") + "]");
  rig.AddBundle("b",
                "counters: {walks: WALKS}\nmetrics: {code: walks / seconds / 1000, own: "
                "kind}\nterms: {kind: 0}\n"
                "variants: [{requires: {core_type: cpu_lowpower}, terms: {kind: 1}}]");
  for (const char* tables : {"intel", "linux"}) {
    rig.Configure(absl::StrCat("window: 0s\nevent_tables: [", tables,
                               "]\ntargets: {t: {cpus: all, bundles: b}}"));
    rig.After(1);
    const Scrape scrape = rig.After(1);
    for (const auto& [cpu, code] : {std::pair{"0", 1}, {"4", 2}, {"7", 3}}) {
      EXPECT_EQ(scrape.Value("pmu_cpu_code", {{"cpu", cpu}}), code) << tables;
      EXPECT_EQ(scrape.Value("pmu_cpu_own", {{"cpu", cpu}}), code == 3);
    }
  }
}

// The codes are those of armv8_pmuv3_perf_map in the kernel's arm_pmuv3.c.
TEST(TwoKindsOfArmCore, CountGenericEventsByTheirOwnCodesOnLinux61) {
  Rig rig("big-little");
  rig.AddThread(50, "app", 51, "w", 0);
  rig.kernel.per_tick = [](const FakeEvent& event) { return event.config; };
  rig.AddBundle("b", "counters: {b: branches, m: L1-dcache-load-misses}");
  rig.AddBundle("big", "requires: {vendor: arm}\ncounters: {raw: armv8_pmuv3_1/event=0x70/}");
  rig.Configure(
      "targets: {c: {cpus: 1-2, bundles: [inst-and-clock, b, big]}, t: {threads: {process: app}, "
      "bundles: inst-and-clock}}");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Status("c", "inst-and-clock"), "ok");
  EXPECT_DOUBLE_EQ(scrape.Sum("pmu_cpu_ipc"), 2 * 8.0 / 0x11);
  EXPECT_DOUBLE_EQ(scrape.Value("pmu_thread_ipc", {{"core_type", "efficiency"}}), 8.0 / 0x11);
  EXPECT_EQ(scrape.Value("pmu_cpu_b_total", {{"core_type", "efficiency"}}), 0x0c * 1000);
  EXPECT_EQ(scrape.Value("pmu_cpu_b_total", {{"core_type", "performance"}}), 0x21 * 1000);
  EXPECT_EQ(scrape.Sum("pmu_cpu_m_total"), 2 * 0x03 * 1000);
  EXPECT_FALSE(scrape.Has("pmu_cpu_raw_total", {{"core_type", "efficiency"}}));
  EXPECT_TRUE(scrape.Has("pmu_cpu_raw_total", {{"core_type", "performance"}}));
}

TEST(AmdMemoryControllers, AreOpenedAnewEachDayWithoutLosingACount) {
  Rig rig("zen4");
  rig.Configure("targets: {t: {uncore: amd_umc_0, bundles: memory-bandwidth}}");
  const int opens = rig.kernel.opens;
  rig.AfterRounds(1);
  EXPECT_EQ(rig.kernel.opens, opens);
  rig.kernel.SkipAhead(std::chrono::hours(24));
  const Scrape scrape = rig.AfterRounds(2);
  EXPECT_EQ(rig.kernel.opens, opens + 2);
  EXPECT_EQ(scrape.Status("t", "memory-bandwidth"), "ok");
  EXPECT_EQ(scrape.Value("pmu_uncore_memory_read_bytes_total"), 6000 * 64);
}

TEST(AmdMemoryControllers, ThatAreAbsentNameTheirModule) {
  Rig rig("zen4");
  for (const char* unit : {"amd_umc_0", "amd_umc_1"})
    std::filesystem::remove_all(rig.dir / absl::StrCat(kDevices, unit));
  rig.Configure("targets: {m: {uncore: all, bundles: [energy, memory-bandwidth]}}");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Status("m", "energy"), "ok");
  EXPECT_EQ(scrape.Status("m", "memory-bandwidth"), "no_pmu");
  EXPECT_THAT(rig.Message("m", "memory-bandwidth"), HasSubstr("modprobe amd_uncore"));
}

TEST(MediatedGuests, AreLeftOutWhereTheKernelOrTheSettingAsks) {
  Rig rig("zen4");
  rig.Configure("exclude_guests: true\ntargets: {t: {cpus: 0, bundles: inst-and-clock}}");
  EXPECT_TRUE(rig.kernel.GroupsOn(0).at(0).at(1).excludes_guests);
  rig.Configure("targets: {t: {cpus: 0, bundles: inst-and-clock}}");
  EXPECT_FALSE(rig.kernel.GroupsOn(0).at(0).at(1).excludes_guests);
  rig.kernel.has_mediated_guest = true;
  rig.Configure("targets: {t: {cpus: 1, bundles: inst-and-clock}}");
  EXPECT_EQ(rig.After(1).Value("pmu_cpu_ipc"), 1);
  EXPECT_THAT(
      testing_support::NotesOf(*rig.collector.Describe().targets[0].bundles[0].tables[0].plan),
      ElementsAre(HasSubstr("guests")));
}

TEST(MediatedGuests, MakeJustTheBundlesPartialThatLackTheirWork) {
  for (const std::string selector : {"cpus: 0", "threads: {process: app}"}) {
    Rig rig("zen4");
    rig.AddThread(50, "app", 51, "w", 0);
    rig.kernel.has_mediated_guest = true;
    const std::string targets =
        "targets: {t: {" + selector + ", bundles: [inst-and-clock, page-faults]}}";
    rig.Configure(targets);
    const Scrape scrape = rig.After(1);
    EXPECT_EQ(scrape.Status("t", "inst-and-clock"), "partial");
    EXPECT_THAT(rig.Message("t", "inst-and-clock"), HasSubstr("mediated"));
    EXPECT_EQ(scrape.Status("t", "page-faults"), "ok");
    rig.Configure("exclude_guests: true\n" + targets);
    EXPECT_EQ(rig.After(1).Status("t", "inst-and-clock"), "ok");
  }
}

TEST(MediatedGuests, ThatStartAfterThePlanWasMadeShowToo) {
  Rig rig("zen4");
  rig.Configure("targets: {t: {threads: {process: app}, bundles: inst-and-clock}}");
  rig.kernel.has_mediated_guest = true;
  rig.AddThread(50, "app", 51, "w", 0);
  EXPECT_EQ(rig.AfterRounds(1).Status("t", "inst-and-clock"), "partial");
}

TEST(TwoSockets, OneWhoseUnitsAreReadOnAnExcludedCpuIsMissing) {
  Rig rig("two-sockets");
  rig.Configure("targets: {t: {uncore: all, bundles: [memory-bandwidth]}}");
  EXPECT_EQ(rig.After(1).Sum("pmu_uncore_enabled_seconds_total"), 4);
  rig.Configure("targets: {t: {uncore: all, exclude_cpus: 2, bundles: [memory-bandwidth]}}");
  EXPECT_EQ(rig.After(1).Status("t", "memory-bandwidth"), "partial");
  EXPECT_THAT(rig.Message("t", "memory-bandwidth"), HasSubstr("socket 1"));
  EXPECT_TRUE(rig.kernel.GroupsOn(2).empty());
  // Leaving out a core, or a whole socket, is what the user asked for.
  rig.Configure("targets: {t: {uncore: all, exclude_cpus: 1-3, bundles: c-states}}");
  EXPECT_EQ(rig.After(3).Value("pmu_bundle_instances", {{"state", "missing"}}), 1);
  rig.Configure("targets: {t: {uncore: all, exclude_cpus: '1-3,6-7', bundles: c-states}}");
  EXPECT_EQ(rig.After(3).Status("t", "c-states"), "ok");
}

TEST(SeveralDies, GiveThePackagesIdleStatesUnderTheirOtherName) {
  Rig rig("skylake-sp");
  std::filesystem::rename(rig.dir / absl::StrCat(kDevices, "cstate_pkg"),
                          rig.dir / absl::StrCat(kDevices, "cstate_die"));
  rig.Configure("targets: {t: {uncore: all, bundles: c-states}}");
  EXPECT_TRUE(rig.After(1).Has("pmu_uncore_package_c6_ticks_total", {{"unit", "cstate_die"}}));
}

}  // namespace
}  // namespace exporter
