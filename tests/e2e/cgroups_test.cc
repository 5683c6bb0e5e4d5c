#include <gmock/gmock.h>
#include <linux/capability.h>

#include <list>

#include "absl/strings/str_cat.h"
#include "tests/support/cgroup.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

// Cgroups on the real kernel, by each method. bpf_test.cc has what only BPF can do.
namespace testing_support {
namespace {

constexpr const char* kCgroupFaults = "pmu_cgroup_minor_faults_total";

class Cgroups : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { SKIP_UNLESS_ROOT(); }

  static std::string Config(const std::string& more = "", const std::string& method = GetParam()) {
    return absl::StrCat(kEager, "targets: {t: {cgroups: '", Cgroup::Prefix(),
                        "*', bundles: page-faults, method: ", method, more, "}}");
  }

  Daemon daemon;
};

TEST_P(Cgroups, ShowTheirOwnFaultsFromEveryCpu) {
  const Cgroup busy("busy");
  const Cgroup idle("idle");
  daemon.Start(Config());
  busy.Run([last = LastCpu()] {
    TouchNewPages(4000);
    PinTo(::sched_getcpu() == last ? 0 : last);
    TouchNewPages(6000);
  });
  const Scrape scrape = daemon.Metrics();
  EXPECT_NEAR(scrape.Value(kCgroupFaults, {{"cgroup", busy.name}}), 10'000, 100);
  EXPECT_EQ(scrape.Value(kCgroupFaults, {{"cgroup", idle.name}}), 0);
}

TEST_P(Cgroups, IncludeAllBelowThemWhetherOldNewOrGone) {
  const Cgroup top("top");
  const Cgroup old_child(top, "old");
  const Cgroup old_grandchild(old_child, "old");
  daemon.Start(Config());
  top.Run([] { TouchNewPages(1000); });
  old_grandchild.Run([] { TouchNewPages(2000); });
  const Cgroup new_child(top, "new");
  new_child.Run([] { TouchNewPages(4000); });
  Cgroup(new_child, "gone").Run([] { TouchNewPages(8000); });
  Cgroup(old_grandchild, "gone").Run([] { TouchNewPages(16'000); });
  const Scrape scrape = daemon.Metrics();
  EXPECT_EQ(scrape.Select(kCgroupFaults).size(), 1);
  EXPECT_NEAR(scrape.Value(kCgroupFaults), 31'200, 200);
}

TEST_P(Cgroups, ComeAndGoAndCountAgainAtAnOldPath) {
  daemon.Start("linger: 200ms\n" + Config());
  const int at_first = daemon.PerfDescriptors();
  std::list<Cgroup> cgroups;
  for (int i = 0; i < 100; ++i) cgroups.emplace_back(absl::StrCat(i));
  daemon.Await([](const Scrape& scrape) { return scrape.Select(kCgroupFaults).size() == 100; });
  EXPECT_EQ(daemon.PerfDescriptors() == at_first, GetParam() == "bpf");
  cgroups.pop_front();
  const Cgroup& again = cgroups.emplace_front("0");
  daemon.Await([&](const Scrape& scrape) {
    again.Run([] { TouchNewPages(500); });
    return scrape.Sum(kCgroupFaults, {{"cgroup", again.name}}) >= 500;
  });
  cgroups.clear();
  daemon.AwaitStatus("t", "page-faults", "no_match");
  daemon.Await([](const Scrape& scrape) { return !scrape.Has(kCgroupFaults); });
  EXPECT_TRUE(Eventually([&] { return daemon.PerfDescriptors() <= at_first; }));
}

TEST_P(Cgroups, LeaveOutTheWorkOnAnExcludedCpu) {
  const Cgroup cgroup("a");
  daemon.Start(Config(", exclude_cpus: 0"));
  cgroup.Run([last = LastCpu()] {
    PinTo(0);
    TouchNewPages(4000);
    PinTo(last);
    TouchNewPages(1000);
  });
  EXPECT_NEAR(daemon.Metrics().Value(kCgroupFaults), 1050, 50);
}

TEST_P(Cgroups, PastALimitAreMissingUntilThereIsRoom) {
  std::list<Cgroup> cgroups;
  for (const char* name : {"a", "b", "c"}) cgroups.emplace_back(name);
  daemon.Start(kBriefGaps + Config(", max_instances: 2"));
  const Scrape scrape = daemon.Metrics();
  EXPECT_EQ(scrape.Status("t", "page-faults"), "partial");
  EXPECT_EQ(scrape.Value("pmu_bundle_instances", {{"state", "missing"}}), 1);
  EXPECT_FALSE(scrape.Has(kCgroupFaults, {{"cgroup", cgroups.back().name}}));
  cgroups.pop_front();
  daemon.AwaitSeries(kCgroupFaults, {{"cgroup", cgroups.back().name}});
  daemon.AwaitStatus("t", "page-faults", "ok");
}

TEST_P(Cgroups, KeepTheirTotalsThroughAStopAndAChangeOfMethod) {
  const Cgroup cgroup("a");
  const auto work = [&] { cgroup.Run([] { TouchNewPages(2000); }); };
  daemon.Start("linger: 0s\n" + Config());
  work();
  ASSERT_EQ(daemon.Command({"stop"}).status, 0);
  EXPECT_EQ(daemon.PerfDescriptors(), 0);
  EXPECT_EQ(daemon.Metrics().Status("t", "page-faults"), "stopped");
  work();
  ASSERT_EQ(daemon.Command({"start"}).status, 0);
  work();
  daemon.WriteConfig("linger: 0s\n" + Config("", GetParam() == "bpf" ? "events" : "bpf"));
  ASSERT_EQ(daemon.Command({"reload"}).status, 0);
  work();
  const Scrape scrape = daemon.Metrics();
  EXPECT_NEAR(scrape.Value(kCgroupFaults), 6150, 150);
  EXPECT_EQ(scrape.Status("t", "page-faults"), "ok");
}

// The kernel's own account of a task's time is the outside figure.
TEST_P(Cgroups, GetJustTheTimeForWhichARunningTaskWasMovedIn) {
  const Cgroup before("before");
  const Cgroup during("during");
  daemon.Start(Config());
  const Process spinner({"true"}, [&] {
    PinTo(LastCpu());
    before.Take(0);
    Spin(UINT64_MAX);
  });
  const auto seconds = [&] { return CpuSeconds(spinner); };
  const auto spin = [&] { Eventually([&, end = seconds() + 0.2] { return seconds() > end; }); };
  spin();
  const double earliest = seconds();
  during.Take(spinner.pid());
  const double start = seconds();
  spin();
  const double end = seconds();
  before.Take(spinner.pid());
  const double latest = seconds();
  spin();
  // The scheduler's figure is a tick behind, and leaves out what a hypervisor steals.
  const double counted =
      daemon.Metrics().Value("pmu_cgroup_enabled_seconds_total", {{"cgroup", during.name}});
  EXPECT_GT(counted, end - start - 0.02);
  EXPECT_LT(counted, latest - earliest + 0.1);
}

INSTANTIATE_TEST_SUITE_P(By, Cgroups, testing::Values("events", "bpf"),
                         [](const auto& method) { return method.param; });

TEST_P(Cgroups, ThatWaitedUnderALimitBringNoBacklog) {
  std::optional<Cgroup> first("a");
  const Cgroup waiting("b");
  daemon.Start(Config(", max_instances: 1"));
  waiting.Run([] { TouchNewPages(5000); });
  EXPECT_EQ(daemon.Metrics().Value("pmu_bundle_instances", {{"state", "missing"}}), 1);
  first.reset();
  daemon.AwaitSeries(kCgroupFaults, {{"cgroup", waiting.name}});
  waiting.Run([] { TouchNewPages(1000); });
  const Scrape scrape = daemon.Metrics();
  EXPECT_NEAR(scrape.Value(kCgroupFaults, {{"cgroup", waiting.name}}), 1050, 100);
  EXPECT_EQ(scrape.Value("pmu_exporter_gaps_total"), 1);
}

TEST_P(Cgroups, InAFolderThatCannotBeListedAreMissingUntilItCan) {
  const Cgroup open("open");
  const Cgroup closed("closed");
  const Cgroup seen(open, "pod");
  const Cgroup hidden(closed, "pod");
  ASSERT_EQ(::chown(closed.path.c_str(), 65534, 65534), 0);
  ASSERT_EQ(::chmod(closed.path.c_str(), 0700), 0);
  daemon.Start(absl::StrCat(kEager, "targets: {t: {cgroups: '", Cgroup::Prefix(),
                            "*/*', bundles: page-faults, method: ", GetParam(), "}}"),
               [] { KeepCapabilities({CAP_SYS_ADMIN}); });
  const Scrape scrape = daemon.Metrics();
  EXPECT_TRUE(scrape.Has(kCgroupFaults, {{"cgroup", seen.name}}));
  EXPECT_EQ(scrape.Value("pmu_bundle_instances", {{"state", "missing"}}), 1);
  EXPECT_EQ(scrape.Value("pmu_bundle_problem", {{"cause", "unreadable_cgroup"}}), 1);
  ASSERT_EQ(::chmod(closed.path.c_str(), 0755), 0);
  daemon.AwaitSeries(kCgroupFaults, {{"cgroup", hidden.name}});
}

}  // namespace
}  // namespace testing_support
