#include <gmock/gmock.h>
#include <linux/bpf.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <list>
#include <set>

#include "absl/strings/str_cat.h"
#include "tests/support/cgroup.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

namespace testing_support {
namespace {

using testing::HasSubstr;

class Bpf : public testing::Test {
 protected:
  static constexpr const char* kFaults = "pmu_cgroup_minor_faults_total";
  // No round of discovery comes during a test.
  static constexpr const char* kNoDiscovery = "min_interval: 0s\ndiscovery_interval: 1h\n";

  void SetUp() override { SKIP_UNLESS_ROOT(); }

  static std::string Target(const std::string& name, const std::string& keys,
                            const std::string& glob = "*") {
    return absl::StrCat("  ", name, ": {cgroups: '", Cgroup::Prefix(), glob,
                        "', bundles: [page-faults, scheduler], ", keys, "}\n");
  }

  Daemon daemon;
};

// The kernel's own events are the outside figure.
TEST_F(Bpf, GivesTheSameSeriesAndFaultsAsEvents) {
  const Cgroup top("top");
  const Cgroup left(top, "left");
  const Cgroup below(left, "below");
  const Cgroup right(top, "right");
  daemon.Start(absl::StrCat(kNoDiscovery, "targets:\n", Target("events", "method: events", "top/*"),
                            Target("auto", "", "top/*")));
  daemon.AwaitLog("target=auto method=bpf");
  below.Run([] { TouchNewPages(3000); });
  left.Run([] { TouchNewPages(2000); });
  right.Run([] { TouchNewPages(1000); });
  top.Run([] { TouchNewPages(7000); });
  const Scrape scrape = daemon.Metrics();
  for (const auto& [cgroup, known] : {std::pair{&left, 5000}, {&right, 1000}}) {
    const double by_events =
        scrape.Value(kFaults, {{"target", "events"}, {"cgroup", cgroup->name}});
    EXPECT_NEAR(by_events, known + 100, 100);
    EXPECT_NEAR(scrape.Value(kFaults, {{"target", "auto"}, {"cgroup", cgroup->name}}), by_events,
                2);
  }
  std::map<std::string, std::set<std::pair<std::string, LabelMap>>> series;
  for (auto sample : scrape.samples()) {
    if (!sample.name.starts_with("pmu_cgroup_")) continue;
    const std::string target = sample.labels.extract("target").mapped();
    series[target].emplace(sample.name, sample.labels);
  }
  EXPECT_EQ(series["auto"], series["events"]);
  EXPECT_TRUE(scrape.Has("pmu_exporter_missed_switches_total", {{"target", "auto"}}));
}

TEST_F(Bpf, GivesAllOfACgroupThatLivesForATenthOfASecond) {
  daemon.Start(absl::StrCat(kNoDiscovery, "targets:\n", Target("t", "", "pods/*/*.scope")));
  std::string name;
  {
    const Cgroup pods("pods");
    const Cgroup pod(pods, "pod");
    const Cgroup container(pod, "a.scope");
    const Cgroup other(pod, "unselected");
    name = container.name;
    container.Run([] { TouchNewPages(3000); });
    other.Run([] { TouchNewPages(1000); });
    Cgroup(container, "child").Run([] { TouchNewPages(2000), ::usleep(100'000); });
  }
  const Scrape scrape = daemon.Metrics();
  EXPECT_NEAR(scrape.Value(kFaults, {{"cgroup", name}}), 5100, 100);
  EXPECT_EQ(scrape.Select(kFaults).size(), 1);
  EXPECT_EQ(scrape.Value("pmu_exporter_gaps_total"), 0);
}

TEST_F(Bpf, ChargesATaskThatNeverSwitchesAndStartsItsRatesAtItsBirth) {
  daemon.AddBundle("time", "counters: {ran: task-clock}\nmetrics: {share: ran / seconds}");
  daemon.Start(absl::StrCat(kNoDiscovery, "targets: {t: {cgroups: '", Cgroup::Prefix(),
                            "*', bundles: time}}"));
  ::usleep(500'000);
  const double born = SecondsOf(CLOCK_MONOTONIC);
  const Cgroup cgroup("poller");
  const Process poller({"true"}, [&] { cgroup.Take(0), Spin(UINT64_MAX); });
  Eventually([&] { return CpuSeconds(poller) > 0.3; });
  const Scrape scrape = daemon.Metrics();
  const double age = SecondsOf(CLOCK_MONOTONIC) - born;
  const double ran = scrape.Value("pmu_cgroup_enabled_seconds_total");
  EXPECT_GT(ran, 0.28);
  EXPECT_LT(ran, age);
  const double window = scrape.Value("pmu_cgroup_ran_total") / scrape.Value("pmu_cgroup_share");
  EXPECT_GT(window, 0.28);
  EXPECT_LT(window, age);
}

TEST_F(Bpf, SaysPartialWhenItsMapIsFullAndThenTakesALargerOne) {
  const Cgroup top("top");
  const std::string targets = "targets:\n" + Target("t", "max_instances: 2", "top/*.scope");
  const Cgroup first(top, "first.scope");
  daemon.Start(kBriefGaps + (kNoDiscovery + targets));
  std::list<Cgroup> others;
  for (int i = 0; i < 1024; ++i) others.emplace_back(top, absl::StrCat(i));
  const Cgroup late(top, "late.scope");
  Cgroup(first, "child").Run([] { TouchNewPages(1000); });
  const Scrape full = daemon.Metrics();
  EXPECT_EQ(full.Status("t", "page-faults"), "partial");
  EXPECT_NEAR(full.Value(kFaults), 1050, 50);
  EXPECT_THAT(daemon.Command({"show", "active-bundle"}).out, HasSubstr("BPF map was full"));
  daemon.process->Signal(SIGUSR1);
  daemon.AwaitStatus("t", "page-faults", "ok");
  late.Run([] { TouchNewPages(2000); });
  EXPECT_NEAR(daemon.Metrics().Sum(kFaults), 3100, 100);
}

TEST_F(Bpf, KeepsUpWithMoreShortCgroupsThanItsMapHasRows) {
  daemon.Start(absl::StrCat(kNoDiscovery, "targets:\n", Target("t", "max_instances: 2")));
  for (int i = 0; i < 1500; ++i) {
    const Cgroup cgroup(absl::StrCat(i % 3));
    if (i % 100 == 0) cgroup.Run([] { TouchNewPages(1000); });
    if (i % 300 == 0) daemon.Metrics();
  }
  const Scrape scrape = daemon.Metrics();
  EXPECT_NEAR(scrape.Sum(kFaults), 15'500, 500);
  EXPECT_EQ(scrape.Value("pmu_exporter_gaps_total"), 0);
}

TEST_F(Bpf, CountsFarBelowASelectedCgroupAndIgnoresWorkFarBelowAnother) {
  std::list<Cgroup> chain;
  const auto add_deep = [&](const char* top) -> const Cgroup& {
    chain.emplace_back(top);
    for (int level = 0; level < 40; ++level) chain.emplace_back(chain.back(), "d");
    return chain.back();
  };
  const Cgroup& selected = add_deep("selected");
  const Cgroup& other = add_deep("other");
  daemon.Start(absl::StrCat(kNoDiscovery, "targets:\n", Target("t", "", "selected")));
  selected.Run([] { TouchNewPages(1000); });
  other.Run([] { TouchNewPages(1000); });
  const Scrape scrape = daemon.Metrics();
  EXPECT_NEAR(scrape.Value(kFaults), 1050, 50);
  EXPECT_EQ(scrape.Status("t", "page-faults"), "ok");
  while (!chain.empty()) chain.pop_back();
}

// Has calls of bpf fail with this error, as a kernel without it or a sandbox does: all of them, or
// those of one command.
void RefuseBpf(int error, std::optional<__u32> command = std::nullopt) {
  const __u16 comparison = command ? BPF_JEQ : BPF_JGE;
  std::array<sock_filter, 6> filter = {
      {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_bpf, 0, 3),
       BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
       BPF_JUMP(BPF_JMP | BPF_K | comparison, command.value_or(0), 0, 1),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | static_cast<__u32>(error)),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{filter.size(), filter.data()};
  ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

TEST_F(Bpf, ACallThatFailsGivesItsErrorAndNoZeros) {
  for (const bpf_cmd command : {BPF_MAP_LOOKUP_ELEM, BPF_MAP_UPDATE_ELEM, BPF_MAP_LOOKUP_BATCH,
                                BPF_PROG_TEST_RUN, BPF_OBJ_GET_INFO_BY_FD}) {
    SCOPED_TRACE(command);
    Daemon failing;
    failing.Start(absl::StrCat(kEager, "targets: {p: {processes: {pid: ", ::getpid(),
                               "}, bundles: page-faults}}"),
                  [&] { RefuseBpf(ENOMEM, command); });
    const Scrape scrape = failing.Metrics();
    EXPECT_EQ(scrape.Status("p", "page-faults"), "no_pmu");
    EXPECT_FALSE(scrape.Has("pmu_process_minor_faults_total"));
    failing.AwaitLog("Cannot allocate memory");
  }
}

// The program removes no row itself, so this call comes only once a cgroup has gone.
TEST_F(Bpf, AProgramWhoseCallFailsLaterIsReplacedAndLeavesAGap) {
  const Cgroup staying("a");
  daemon.Start(absl::StrCat(kEager, "targets:\n", Target("t", "method: bpf")),
               [] { RefuseBpf(ENOMEM, BPF_MAP_DELETE_ELEM); });
  Cgroup("b").Run([] {});
  daemon.AwaitLog("a BPF call failed while removing an instance");
  const LabelMap labels = {{"cgroup", staying.name}};
  daemon.Await([&](const Scrape& scrape) {
    return scrape.Has(kFaults, labels) && scrape.Value("pmu_exporter_gaps_total") > 0;
  });
  staying.Run([] { TouchNewPages(1000); });
  EXPECT_NEAR(daemon.Metrics().Value(kFaults, labels), 1050, 50);
}

TEST_F(Bpf, WhereItIsRefusedAutoUsesEventsAndSaysWhy) {
  const std::vector<std::tuple<std::function<void()>, std::string, std::string>> refusals = {
      {[] { KeepCapabilities({CAP_PERFMON}); }, "permission", "needs CAP_BPF"},
      {[] { RefuseBpf(EPERM); }, "permission", "seccomp filter refuses bpf"},
      {[] { RefuseBpf(EINVAL); }, "no_pmu", "kernel refuses the BPF program"}};
  const Cgroup cgroup("a");
  for (const auto& [refuse, status, reason] : refusals) {
    SCOPED_TRACE(reason);
    Daemon refused;
    refused.Start(
        absl::StrCat(kEager, "targets:\n", Target("auto", ""), Target("bpf", "method: bpf"),
                     "  p: {processes: {pid: ", ::getpid(), "}, bundles: page-faults}"),
        refuse);
    refused.AwaitLog("target=auto method=events reason=.*" + reason);
    cgroup.Run([] { TouchNewPages(1000); });
    const Scrape scrape = refused.Metrics();
    EXPECT_NEAR(scrape.Value(kFaults), 1050, 50);
    EXPECT_EQ(scrape.Status("auto", "page-faults"), "ok");
    EXPECT_EQ(scrape.Status("bpf", "page-faults"), status);
    EXPECT_EQ(scrape.Status("p", "page-faults"), status);
    const std::string report =
        RunExporter({"doctor", "--config.file", refused.dir / "exporter.yaml"}, refuse).out;
    EXPECT_THAT(report, testing::ContainsRegex("Method of auto +events, not BPF: .*" + reason));
    EXPECT_THAT(report, HasSubstr("page-faults on p (" + status));
  }
}

TEST_F(Bpf, ManyTargetsShareOneProgramAndItsEvents) {
  const Cgroup cgroup("a");
  std::string config = absl::StrCat(kEager, "targets:\n");
  daemon.Start(config += Target("t0", ""));
  const int of_one = daemon.PerfDescriptors();
  config += "  host: {cpus: all, bundles: [page-faults, scheduler]}\n";
  for (int i = 1; i < 12; ++i) config += Target(absl::StrCat("t", i), "");
  daemon.WriteConfig(config);
  ASSERT_EQ(daemon.Command({"reload"}).status, 0);
  daemon.AwaitLog("target=t11 method=bpf");
  cgroup.Run([] { TouchNewPages(1000); });
  const Scrape scrape = daemon.Metrics();
  EXPECT_EQ(scrape.Select("pmu_bundle_status", {{"status", "ok"}}).size(), 26);
  EXPECT_NEAR(scrape.Sum(kFaults), 12 * 1050, 12 * 50);
  EXPECT_TRUE(Eventually([&] { return daemon.PerfDescriptors() == of_one; }))
      << daemon.PerfDescriptors() << " against " << of_one;
}

TEST_F(Bpf, NeedsNoMoreThanTwoCapabilities) {
  const auto restrict = [] { KeepCapabilities({CAP_PERFMON, CAP_BPF}); };
  daemon.Start(absl::StrCat(kEager, "targets:\n", Target("t", "method: bpf")), restrict);
  Cgroup("a").Run([] { TouchNewPages(1000); });
  EXPECT_NEAR(daemon.Metrics().Value(kFaults), 1050, 50);
  EXPECT_THAT(RunExporter({"doctor", "--config.file", daemon.dir / "exporter.yaml"}, restrict).out,
              testing::ContainsRegex("Method of t +bpf\n"));
}

TEST_F(Bpf, IsUpBetweenCgroupsThatLiveShorterThanAScrapeInterval) {
  daemon.Start(absl::StrCat(kNoDiscovery, "targets:\n", Target("t", "method: bpf")));
  for (int job = 1; job <= 3; ++job) {
    Cgroup("job").Run([] { TouchNewPages(1000); });
    const Scrape scrape =
        daemon.Await([](const Scrape& one) { return one.Sum("pmu_bundle_instances") == 0; });
    EXPECT_NEAR(scrape.Value(kFaults), 1050 * job, 100 * job);
    EXPECT_EQ(scrape.Status("t", "page-faults"), "ok");
  }
}

}  // namespace
}  // namespace testing_support
