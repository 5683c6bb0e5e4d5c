#include <gmock/gmock.h>

#include "tests/support/rig.h"

namespace exporter {
namespace {

using testing::HasSubstr;
using testing_support::FakeEvent;
using testing_support::FakeKernel;
using testing_support::Rig;
using testing_support::Scrape;

TEST(SkylakeSp, GivesKnownRatiosAndTheGoldenText) {
  Rig rig("skylake-sp");
  rig.kernel.per_tick = [](const FakeEvent& event) -> std::uint64_t {
    const std::map<std::uint64_t, std::uint64_t> rates = {
        {0xc0, 5000}, {0x3c, 2000}, {0x300, 1600}, {0x728, 1400}, {0x1828, 500}, {0x2028, 100}};
    if (event.type != PERF_TYPE_RAW) return event.config;
    // The sibling of CPU 1 is busy, which doubles the counts of the whole core.
    return rates.at(event.config) * (event.cpu == 1 && (event.config & 0xff) == 0x28 ? 2 : 1);
  };
  rig.SetKernelPackets({7, 0xffffff00, 0, 0});
  rig.Configure(
      "targets: {fw: {cpus: 0-1, packets: kernel, bundles: [inst-and-clock, core-power, "
      "scheduler]}}");
  rig.SetKernelPackets({7 + 40'000, 10'000 - 0x100, 0, 0});
  const Scrape scrape = rig.After(2);
  EXPECT_EQ(scrape.Value("pmu_cpu_ipc", {{"cpu", "0"}}), 2.5);
  EXPECT_EQ(scrape.Value("pmu_cpu_turbo_ratio", {{"cpu", "0"}}), 1.25);
  EXPECT_EQ(scrape.Value("pmu_cpu_cycles_per_packet", {{"cpu", "0"}}), 100);
  EXPECT_EQ(scrape.Value("pmu_cpu_cycles_per_packet", {{"cpu", "1"}}), 400);
  EXPECT_EQ(scrape.Value("pmu_cpu_instructions_per_packet", {{"cpu", "0"}}), 250);
  for (const char* cpu : {"0", "1"}) {
    for (const auto& [level, share] : {std::pair{"0", 0.7}, {"1", 0.25}, {"2", 0.05}}) {
      EXPECT_EQ(
          scrape.Value("pmu_cpu_turbo_license_residency_ratio", {{"cpu", cpu}, {"level", level}}),
          share);
    }
  }
  testing_support::ExpectGolden("skylake-sp.prom", scrape.text());
}

TEST(SkylakeSp, DefaultIsUnmultiplexedAtTwoReadsACpuBesideTheWatchdog) {
  Rig rig("skylake-sp");
  rig.pmu().has_watchdog = true;
  rig.Configure("");
  rig.kernel.reads = 0;
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(rig.kernel.reads, 2 * 4);
  EXPECT_EQ(scrape.Sum("pmu_bundle_up"), 5);
  EXPECT_EQ(scrape.Sum("pmu_cpu_running_seconds_total"), 4 * 4);
  EXPECT_EQ(scrape.Sum("pmu_cpu_ref_cycles_total"), 4 * 1000);
}

TEST(CorePower, IsWrongCpuWhereItsCodesMeanSomethingElse) {
  for (const char* tree :
       {"sapphirerapids", "skylake-client", "zen4", "neoverse-n1", "alderlake", "future-intel"}) {
    Rig rig(tree);
    rig.Configure("");
    const Scrape scrape = rig.After(1);
    EXPECT_EQ(scrape.Status("host", "core-power"), "wrong_cpu") << tree;
    EXPECT_EQ(scrape.Status("host", "inst-and-clock"), "ok") << tree;
    EXPECT_FALSE(scrape.Has("pmu_cpu_license0_cycles_total")) << tree;
  }
}

TEST(NewModel, IsToldWhatWasFoundAndWhatIsNeeded) {
  Rig rig("future-intel");
  rig.Configure("");
  rig.After(1);
  EXPECT_THAT(rig.Message("host", "core-power"),
              testing::AllOf(HasSubstr("GenuineIntel-19-1"), HasSubstr("skylake-sp")));
}

TEST(NoPmu, SoftwareBundlesCountAndTheRestSayWhy) {
  Rig rig("no-pmu");
  rig.AddBundle("mixed", "counters: {f: faults, c: cycles}\nmetrics: {x: f / c}");
  rig.AddBundle(
      "lenient",
      "counters: {f: faults, c: {event: cycles, optional: true}}\nmetrics: {x: f / c, y: f * 2}");
  rig.Configure("targets: {t: {cpus: 0, bundles: [inst-and-clock, scheduler, mixed, lenient]}}");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Status("t", "inst-and-clock"), "no_pmu");
  EXPECT_EQ(scrape.Status("t", "mixed"), "no_pmu");
  EXPECT_EQ(scrape.Status("t", "lenient"), "ok");
  EXPECT_EQ(scrape.Value("pmu_cpu_context_switches_total"), 1000);
  EXPECT_EQ(scrape.Value("pmu_cpu_y"), 2000);
  EXPECT_FALSE(scrape.Has("pmu_cpu_x"));
}

TEST(Permission, IsReportedAndRetried) {
  Rig rig("skylake-sp");
  rig.kernel.access = FakeKernel::Access::kOwnUserMode;
  rig.Configure("");
  EXPECT_EQ(rig.After(1).Status("host", "scheduler"), "permission");
  EXPECT_THAT(rig.Message("host", "scheduler"), HasSubstr("CAP_PERFMON"));
  rig.kernel.access = FakeKernel::Access::kAll;
  rig.collector.Discover();
  EXPECT_EQ(rig.After(1).Sum("pmu_bundle_up"), 5);
}

TEST(Quiet, NothingTouchesTheKernelBetweenScrapes) {
  Rig rig("zen4");
  rig.Configure("");
  rig.After(1);
  rig.kernel.reads = rig.kernel.opens = 0;
  rig.After(0.5);
  for (int i = 0; i < 5; ++i) {
    rig.kernel.Sleep(std::chrono::seconds(2));
    rig.collector.Discover();
  }
  EXPECT_EQ(rig.kernel.reads, 0);
  EXPECT_EQ(rig.kernel.opens, 0);
}

TEST(Quiet, ExcludedCpusGetNoGroup) {
  Rig rig("skylake-sp");
  rig.dir.Write("sys/devices/system/cpu/isolated", "0,2\n");
  rig.Configure("targets: {t: {cpus: all, exclude_cpus: isolated, bundles: [inst-and-clock]}}");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Select("pmu_cpu_ipc").size(), 2);
  EXPECT_TRUE(scrape.Has("pmu_cpu_info", {{"cpu", "2"}, {"isolated", "true"}}));
  EXPECT_TRUE(rig.kernel.GroupsOn(0).empty());
}

TEST(Hotplug, SeriesGoAndResume) {
  for (const bool is_seen_offline : {true, false}) {
    Rig rig("skylake-sp");
    rig.AddBundle("one", "counters: {f: faults}");
    rig.Configure("targets: {t: {cpus: all, bundles: [inst-and-clock, one]}}");
    const Scrape before = rig.After(1);
    const std::size_t descriptors = rig.kernel.open_count();
    rig.SetOnline(1, false);
    if (is_seen_offline) rig.collector.Discover();
    rig.SetOnline(1, true);
    const Scrape between = rig.After(1);
    EXPECT_FALSE(between.Has("pmu_cpu_cycles_total", {{"cpu", "1"}}));
    EXPECT_FALSE(between.Has("pmu_cpu_f_total", {{"cpu", "1"}}));
    rig.collector.Discover();
    const Scrape after = rig.After(1);
    after.ExpectNoFallSince(before);
    EXPECT_EQ(after.Value("pmu_cpu_f_total", {{"cpu", "1"}}), 2000);
    EXPECT_EQ(rig.StatusAfterGaps("one"), "ok");
    EXPECT_EQ(rig.kernel.open_count(), descriptors);
  }
}

TEST(Hotplug, AListedCpuThatIsAbsentMakesPartial) {
  Rig rig("no-pmu");
  rig.Configure(
      "targets: {some: {cpus: 1-3, bundles: scheduler}, none: {cpus: 9, bundles: scheduler}}");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Status("some", "scheduler"), "partial");
  EXPECT_THAT(rig.Message("some", "scheduler"), HasSubstr("2 of 3"));
  EXPECT_EQ(scrape.Status("none", "scheduler"), "no_match");
}

TEST(Window, ReachesBackToTheNewestReadingThatIsOldEnough) {
  Rig rig("no-pmu");
  std::uint64_t rate = 1;
  rig.kernel.per_tick = [&](const FakeEvent&) { return rate; };
  rig.Configure("window: 3s\ntargets: {t: {cpus: 0, bundles: scheduler}}");
  const auto per_second = [&](double wait) {
    return rig.After(wait).Value("pmu_cpu_migrations_per_second");
  };
  EXPECT_EQ(per_second(2), 1000);
  rate = 4;
  EXPECT_EQ(per_second(2), 2500);  // From the opening.
  rate = 7;
  EXPECT_EQ(per_second(1), 5000);  // From second 2.
  rate = 2;
  EXPECT_EQ(per_second(5), 2000);  // As long as the scrape interval.
}

TEST(Reload, AddsACounterWhileTheOthersGoOn) {
  Rig rig("skylake-sp");
  const std::string config =
      "raw_counts: true\ntargets: {t: {cpus: 0, bundles: [mine, scheduler]}}";
  rig.AddBundle("mine", "counters: {f: faults, swapped: cs}");
  rig.Configure(config);
  rig.kernel.Sleep(std::chrono::seconds(3));
  rig.AddBundle(
      "mine",
      "counters: {added: major-faults, f: faults, swapped: minor-faults}\nmetrics: {x: added / f}");
  rig.Configure(config);
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Value("pmu_cpu_f_total"), 4000);
  EXPECT_EQ(scrape.Value("pmu_cpu_f_raw_total"), 4000);
  EXPECT_EQ(scrape.Value("pmu_cpu_migrations_total"), 4000);
  EXPECT_EQ(scrape.Value("pmu_cpu_added_total"), 1000);
  EXPECT_EQ(scrape.Value("pmu_cpu_swapped_total"), 1000);
  EXPECT_EQ(scrape.Value("pmu_cpu_x"), 1);
}

TEST(Reload, ClosesWhatIsNoLongerWanted) {
  Rig rig("skylake-sp");
  rig.Configure("");
  rig.Configure("targets: {other: {cpus: 0, bundles: scheduler}}");
  EXPECT_FALSE(rig.After(1).Has("pmu_bundle_up", {{"target", "host"}}));
  EXPECT_EQ(rig.kernel.open_count(), 2);
}

TEST(Descriptors, CountWhatFitsAndSaySo) {
  Rig rig("skylake-sp", 5);
  rig.Configure(
      "targets: {a: {cpus: all, bundles: scheduler}, b: {cpus: all, bundles: page-faults}}");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Status("a", "scheduler"), "partial");
  EXPECT_THAT(rig.Message("a", "scheduler"), HasSubstr("3 of 4 instances are missing (fd_limit)"));
  EXPECT_EQ(scrape.Status("b", "page-faults"), "partial");
  EXPECT_EQ(rig.kernel.open_count(), 4);
}

}  // namespace
}  // namespace exporter
