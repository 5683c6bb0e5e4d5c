#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "tests/support/cpu_load.h"
#include "tests/support/daemon.h"

// The kernel's schedstat and cpu.stat are the outside figures. The guests run these tests too, on
// their older kernels.
namespace testing_support {
namespace {

class CpuTime : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS_ROOT();
    for (const char* name : {"victim", "hog", "waker"}) cgroups.try_emplace(name, name);
    victim.emplace(cgroups.at("victim"), "victim", LastCpu());
    hog.emplace(cgroups.at("hog"), "hog", LastCpu());
  }

  void Start() {
    const std::string cgroups_key = absl::StrCat("cgroups: '", Cgroup::Prefix(), "*'");
    daemon.Start(absl::StrCat(
        "min_interval: 0s\ndiscovery_interval: 1h\ntargets:\n",  //
        "  bpf: {", cgroups_key, ", method: bpf, bundles: [cpu-time, cpu-neighbours]}\n",
        "  files: {", cgroups_key, ", method: events, bundles: [cpu-time, cpu-neighbours]}\n",
        "  thread: {threads: {process: victim}, bundles: cpu-time}\n",
        "  process: {processes: {process: victim}, bundles: cpu-time}\n"));
    daemon.Metrics();
  }

  // Scrapes once the victim has run beside the hog, and both are at rest again.
  void Compete(int microseconds) {
    used = -victim->UsedSeconds();
    delayed = -victim->DelayedSeconds();
    hog->Begin();
    victim->Begin();
    ::usleep(microseconds);
    victim->Pause();
    hog->Pause();
    used += victim->UsedSeconds();
    delayed += victim->DelayedSeconds();
    scrape = daemon.Metrics();
  }

  double OfVictim(const std::string& target, const std::string& time) const {
    const std::string family = absl::StrCat("_", time, "_seconds_total");
    if (target == "thread" || target == "process") return scrape.Value("pmu_" + target + family);
    return scrape.Value("pmu_cgroup" + family, {{"target", target}, {"cgroup", NameOf("victim")}});
  }
  double BlameOn(const std::string& culprit) const {
    LabelMap labels = {{"target", "bpf"}, {"cgroup", NameOf("victim")}};
    if (!culprit.empty()) labels["culprit"] = NameOf(culprit);
    return scrape.Sum("pmu_cgroup_wait_by_culprit_seconds_total", labels);
  }
  static std::string NameOf(const std::string& suffix) { return Cgroup::Prefix() + suffix; }

  std::map<std::string, CpuCgroup> cgroups;
  std::optional<CpuLoad> victim;
  std::optional<CpuLoad> hog;
  Daemon daemon;
  Scrape scrape;
  double used = 0;
  double delayed = 0;
};

TEST_F(CpuTime, AgreesWithSchedstatAndBlamesTheHogAndNotTheTaskThatRanLast) {
  const CpuLoad waker(cgroups.at("waker"), "waker", LastCpu(), [] { ::usleep(300); });
  Start();
  waker.Begin();
  Compete(1'000'000);
  ASSERT_GT(delayed, 0.3);
  for (const char* target : {"bpf", "files", "thread", "process"}) {
    SCOPED_TRACE(target);
    EXPECT_NEAR(OfVictim(target, "used"), used, used * 0.05);
    EXPECT_EQ(OfVictim(target, "throttled"), 0);
  }
  for (const char* target : {"bpf", "thread", "process"})
    EXPECT_NEAR(OfVictim(target, "wait"), delayed, delayed * 0.05) << target;
  EXPECT_NEAR(BlameOn(""), OfVictim("bpf", "wait"), 1e-6);
  EXPECT_GT(BlameOn("hog"), delayed / 2);
  EXPECT_GT(BlameOn("waker"), 0);
  EXPECT_LT(BlameOn("waker"), BlameOn("hog") / 3);

  EXPECT_FALSE(scrape.Has("pmu_cgroup_wait_seconds_total", {{"target", "files"}}));
  EXPECT_TRUE(scrape.Has("pmu_bundle_problem", {{"target", "files"}, {"cause", "waits_need_bpf"}}));
}

TEST_F(CpuTime, AgreesWithCpuStatAndBlamesNoNeighbourForThrottling) {
  cgroups.at("victim").LimitTo(0.2);
  Start();
  Compete(1'500'000);
  const double throttled = cgroups.at("victim").ThrottledSeconds();
  ASSERT_GT(throttled, 0.3);
  for (const char* target : {"bpf", "files", "thread", "process"})
    EXPECT_NEAR(OfVictim(target, "throttled"), throttled, throttled * 0.05) << target;
  for (const char* target : {"bpf", "thread", "process"})
    EXPECT_NEAR(OfVictim(target, "wait"), delayed - throttled, delayed * 0.05) << target;
  EXPECT_LT(BlameOn("hog"), delayed - throttled * 0.95);
  EXPECT_GT(BlameOn("hog"), OfVictim("bpf", "wait") / 2);
}

TEST_F(CpuTime, OfAPodHoldsTheThrottlingOfItsContainersOnceWhicheverHasTheLimit) {
  for (const bool is_pod_limited : {false, true}) {
    SCOPED_TRACE(is_pod_limited);
    const CpuCgroup pod("pod");
    const CpuCgroup first(pod, "first");
    const CpuCgroup second(pod, "second");
    if (is_pod_limited) pod.LimitTo(0.2);
    for (const CpuCgroup* container : {&first, &second}) {
      if (!is_pod_limited) container->LimitTo(0.1);
    }
    const std::array loads = {CpuLoad(first, "a", LastCpu()), CpuLoad(second, "b", LastCpu())};
    Start();
    for (const CpuLoad& load : loads) load.Begin();
    ::usleep(800'000);
    for (const CpuLoad& load : loads) load.Pause();
    scrape = daemon.Metrics();
    const double throttled = is_pod_limited ? pod.ThrottledSeconds()
                                            : first.ThrottledSeconds() + second.ThrottledSeconds();
    for (const char* target : {"bpf", "files"}) {
      EXPECT_NEAR(scrape.Value("pmu_cgroup_throttled_seconds_total",
                               {{"target", target}, {"cgroup", pod.name}}),
                  throttled, throttled * 0.05)
          << target;
    }
    daemon.Stop();
  }
}

TEST_F(CpuTime, OfAProcessThatIsFoundLateHasNoneOfItsCgroupsEarlierThrottling) {
  const CpuCgroup& cgroup = cgroups.at("victim");
  cgroup.LimitTo(0.1);
  victim.reset();
  const Process threads({"true"}, [&] {
    ::prctl(PR_SET_NAME, "victim");
    PinTo(LastCpu());
    cgroup.TakeCaller();
    for (int i = 0; i < 4; ++i) std::thread(Spin, UINT64_MAX).detach();
    ::pause();
  });
  ::sleep(1);
  const double before = cgroup.ThrottledSeconds();
  Start();
  ::usleep(400'000);
  scrape = daemon.Metrics();
  EXPECT_GT(OfVictim("process", "throttled"), 0.1);
  EXPECT_LT(OfVictim("process", "throttled"), cgroup.ThrottledSeconds() - before + 0.1);
}

TEST_F(CpuTime, BlamesTheCgroupItselfForWhatItsOwnTasksTake) {
  hog.emplace(cgroups.at("victim"), "hog", LastCpu());
  // Whatever else runs on this CPU would rightly get a share of the blame.
  cgroups.at("victim").SetWeight(100);
  Start();
  Compete(500'000);
  const LabelMap self = {{"target", "bpf"}, {"cgroup", NameOf("victim")}, {"culprit", "self"}};
  const double both = delayed + hog->DelayedSeconds();
  EXPECT_THAT(scrape.Value("pmu_cgroup_wait_by_culprit_seconds_total", self),
              testing::AllOf(testing::Gt(0.7 * both), testing::Lt(1.05 * both)));
}

TEST_F(CpuTime, WithoutBpfWhatACgroupUsedBeforeItWasFoundIsUncounted) {
  daemon.Start(absl::StrCat("min_interval: 0s\ndiscovery_interval: 1h\ntargets: {t: {cgroups: '",
                            Cgroup::Prefix(), "*', method: events, bundles: page-faults}}"));
  ASSERT_EQ(daemon.Metrics().Status("t", "page-faults"), "ok");
  const CpuCgroup late("late");
  const CpuLoad job(late, "job", LastCpu());
  job.Begin();
  Eventually([&] { return job.UsedSeconds() > 0.2; });
  job.Pause();
  daemon.process->Signal(SIGUSR1);
  scrape = daemon.AwaitStatus("t", "page-faults", "partial");
  EXPECT_NEAR(scrape.Value("pmu_exporter_uncounted_seconds_total"), job.UsedSeconds(), 0.02);
  EXPECT_TRUE(scrape.Has("pmu_bundle_problem", {{"cause", "found_late"}}));
}

}  // namespace
}  // namespace testing_support
