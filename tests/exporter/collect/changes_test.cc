// What scrapes and discovery see in the middle of a change.

#include <gmock/gmock.h>

#include <future>

#include "tests/support/rig.h"

namespace exporter {
namespace {

using testing_support::Rig;
using testing_support::Scrape;

// The hook runs inside Prepare, so it would deadlock if Prepare held the lock that scrapes take.
TEST(AScrapeBetweenPrepareAndCommit, SeesTheOldConfigurationWholeAndLosesNoCount) {
  Rig rig("no-pmu");
  rig.AddBundle("mine", "counters: {f: faults}\nmetrics: {rate: f / seconds}");
  const std::string kept = "min_interval: 0s\ntargets:\n  kept: {cpus: 0, bundles: mine}\n";
  rig.Configure(kept + "  regrouped: {cpus: 1, bundles: mine}\n  gone: {cpus: 0, bundles: mine}");
  rig.After(1);

  std::vector<Scrape> between;
  rig.kernel.before_open = [&] {
    between.push_back(rig.After(0.5));
    rig.kernel.Sleep(std::chrono::milliseconds(500));
  };
  rig.Configure(
      kept + "  regrouped: {cpus: 1, bundles: [mine, scheduler]}\n  new: {cpus: 0, bundles: mine}");
  ASSERT_GE(between.size(), 5);  // Three descriptors for the new group, and two for the new target.
  double faults = 1000;
  for (const Scrape& scrape : between) {
    faults += 1000;
    for (const char* target : {"kept", "regrouped", "gone"})
      EXPECT_EQ(scrape.Value("pmu_cpu_f_total", {{"target", target}}), faults - 500);
    EXPECT_EQ(scrape.Sum("pmu_bundle_up"), 3);
  }

  const Scrape after = rig.After(1);
  for (const char* target : {"kept", "regrouped"}) {
    EXPECT_EQ(after.Value("pmu_cpu_f_total", {{"target", target}}), faults + 1000);
    EXPECT_EQ(after.Value("pmu_cpu_rate", {{"target", target}}), 1000);
  }
  EXPECT_EQ(after.Value("pmu_cpu_f_total", {{"target", "new"}}), 1000);
  EXPECT_EQ(after.Value("pmu_cpu_migrations_total"), 1000);
  EXPECT_FALSE(after.Has("pmu_bundle_up", {{"target", "gone"}}));
}

TEST(AScrapeBetweenPrepareAndCommit, ThatFindsAKeptGroupLostHasItOpenedAgain) {
  Rig rig("skylake-sp");
  rig.Configure("targets: {t: {cpus: 1, bundles: scheduler}}");
  rig.After(1);
  bool has_happened = false;
  rig.kernel.before_open = [&, opens = 0]() mutable {
    // The first four test the events of t and u.
    if (++opens != 5) return;
    has_happened = true;
    rig.SetOnline(1, false);
    rig.SetOnline(1, true);
    EXPECT_EQ(rig.After(1).Status("t", "scheduler"), "no_match");
  };
  // Target t has settled on keeping its group by the time that u opens anything.
  rig.Configure("targets: {t: {cpus: 1, bundles: scheduler}, u: {cpus: 0, bundles: page-faults}}");
  ASSERT_TRUE(has_happened);
  rig.After(1);
  rig.collector.Discover();
  const Scrape after = rig.After(1);
  EXPECT_EQ(after.Sum("pmu_bundle_up"), 2);
  EXPECT_EQ(after.Value("pmu_cpu_migrations_total"), 2000);
}

TEST(TwoReloadsAtOnce, EndWithOneConfigurationWhole) {
  Rig rig("no-pmu");
  const auto reload_often = [&](const char* text) {
    const auto config = std::make_shared<const Config>(ParseConfig("e.yaml", text).value());
    for (int i = 0; i < 50; ++i) ASSERT_TRUE(rig.collector.Configure(config).ok());
  };
  std::thread other(reload_often, "targets: {a: {cpus: 0, bundles: scheduler}}");
  reload_often("targets: {b: {cpus: 1, bundles: page-faults}}");
  other.join();
  EXPECT_EQ(rig.After(1).Sum("pmu_bundle_up"), 1);
  EXPECT_EQ(rig.kernel.open_count(), 2);
}

TEST(Stop, WaitsForTracepointsToCloseWhileDiscoveryAndScrapesGoOn) {
  Rig rig("no-pmu");
  rig.dir.Write("sys/kernel/tracing/events/sched/sched_switch/id", "300\n");
  rig.AddBundle("traced", "counters: {s: 'sched:sched_switch'}");
  rig.AddThread(50, "app", 50, "app", 0);
  rig.Configure("targets: {t: {threads: {process: app}, bundles: traced}}");
  rig.collector.descriptors().AwaitClosed();
  ASSERT_EQ(rig.kernel.open_count(), 1);

  std::promise<void> is_closing;
  std::promise<void> may_close;
  rig.kernel.before_close = [&](const auto& leader) {
    if (leader.type != PERF_TYPE_TRACEPOINT) return;
    is_closing.set_value();
    may_close.get_future().wait();
  };
  auto stop = std::async([&] { return rig.collector.SetStopped({}, true); });
  is_closing.get_future().wait();
  auto meanwhile = std::async([&] {
    rig.collector.Discover();
    return rig.collector.Read()->targets[0].bundles[0].status;
  });
  EXPECT_EQ(meanwhile.wait_for(std::chrono::seconds(20)), std::future_status::ready);
  EXPECT_EQ(stop.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
  may_close.set_value();
  EXPECT_EQ(meanwhile.get(), pmu::BundleStatus::kStopped);
  EXPECT_TRUE(stop.get().ok());
  EXPECT_EQ(rig.kernel.open_count(), 0);
}

}  // namespace
}  // namespace exporter
