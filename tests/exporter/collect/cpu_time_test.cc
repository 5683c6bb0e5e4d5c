#include <gmock/gmock.h>

#include "tests/support/rig.h"

// The times that /proc and the cgroups' files give, without BPF.
namespace exporter {
namespace {

using testing_support::Rig;
using testing_support::Scrape;

class TimesFromFiles : public testing::Test {
 protected:
  // Each throttling has taken a period with a quota of 20 ms.
  void SetCgroup(const std::string& path, double used, double throttled = 0, int periods = 0) {
    const std::string folder = "sys/fs/cgroup/" + path;
    rig.dir.Write("sys/fs/cgroup/cgroup.procs", "");
    rig.dir.Write(folder + "/cgroup.procs", "");
    rig.dir.Write(folder + "/cpu.max", "20000 100000\n");
    rig.dir.Write(folder + "/cpu.stat",
                  absl::StrCat("usage_usec ", std::lround(used * 1e6), "\nnr_throttled ", periods,
                               "\nthrottled_usec ", std::lround(throttled * 1e6), "\n"));
  }

  void StartThreadIn(const std::string& cgroup) {
    rig.AddThread(50, "app", 51, "w", 0);
    rig.dir.Write("proc/50/task/51/cgroup", "0::/" + cgroup + "\n");
    rig.SetCpuShare(50, 51, 0);
    rig.Configure("targets: {t: {threads: {thread: w}, bundles: cpu-time}}");
    rig.kernel.Sleep(std::chrono::seconds(2));
  }

  Rig rig{"no-pmu"};
};

TEST_F(TimesFromFiles, ACpuIsUsedWhileItNeitherIdlesNorWaitsForIo) {
  rig.dir.Write("proc/stat", "cpu  9 9 9 9 9\ncpu0 1 1 1 500 100 0\n");
  rig.Configure("targets: {t: {cpus: 0, bundles: cpu-time}}");
  rig.dir.Write("proc/stat", "cpu  9 9 9 9 9\ncpu0 1 1 1 620 130 0\n");
  const Scrape scrape = rig.After(2);
  EXPECT_NEAR(scrape.Value("pmu_cpu_used_seconds_total"), 0.5, 1e-9);
  EXPECT_NEAR(scrape.Value("pmu_cpu_used_cpus"), 0.25, 1e-9);
  EXPECT_EQ(scrape.Status("t", "cpu-time"), "ok");
}

TEST_F(TimesFromFiles, APodIsThrottledByItsContainersLimitsAndHasNoWait) {
  SetCgroup("pod", 7);
  for (const char* path : {"pod/a", "pod/b"}) SetCgroup(path, 3, 9, 90);
  rig.Configure("targets: {t: {cgroups: pod, bundles: cpu-time}}");
  SetCgroup("pod", 8, 0.5, 5);
  SetCgroup("pod/a", 3, 10, 100);
  SetCgroup("pod/b", 3, 11, 110);
  const Scrape scrape = rig.After(2);
  EXPECT_NEAR(scrape.Value("pmu_cgroup_used_seconds_total"), 1, 1e-9);
  EXPECT_NEAR(scrape.Value("pmu_cgroup_throttled_seconds_total"), 3, 1e-9);
  EXPECT_NEAR(scrape.Value("pmu_cgroup_throttled_ratio"), 0.75, 1e-9);
  EXPECT_FALSE(scrape.Has("pmu_cgroup_wait_seconds_total"));
  EXPECT_THAT(rig.Message("t", "cpu-time"), testing::HasSubstr("only BPF can tell"));
}

// The kubelet sets the same limit on a pod and on its only container, and they throttle in turns.
TEST_F(TimesFromFiles, APodIsThrottledForAsLongAsItsContainerIsByEitherLimit) {
  for (const char* path : {"pod", "pod/a", "pod/b"}) SetCgroup(path, 0);
  rig.Configure("targets: {t: {cgroups: pod, bundles: cpu-time}}");
  SetCgroup("pod", 0.4, 0.7, 9);
  SetCgroup("pod/a", 0.4, 0.9, 11);
  rig.dir.Write("sys/fs/cgroup/pod/a/cpu.stat.local", "throttled_usec 1600000\n");
  rig.dir.Write("sys/fs/cgroup/pod/b/cpu.stat.local", "throttled_usec 700000\n");
  EXPECT_NEAR(rig.After(2).Value("pmu_cgroup_throttled_seconds_total"), 1.6, 1e-9);
}

TEST_F(TimesFromFiles, ACgroupUnderItsParentsLimitHasNoThrottledTimeInPlaceOfZero) {
  for (const char* path : {"pod", "pod/a"}) SetCgroup(path, 1);
  rig.Configure("targets: {t: {cgroups: pod/a, bundles: cpu-time}}");
  SetCgroup("pod", 2, 1, 10);
  SetCgroup("pod/a", 2);
  const Scrape scrape = rig.After(2);
  EXPECT_FALSE(scrape.Has("pmu_cgroup_throttled_ratio"));
  EXPECT_TRUE(scrape.Has("pmu_bundle_problem", {{"cause", "shared_limit"}}));
}

TEST_F(TimesFromFiles, AThreadsWaitIsItsDelayWithoutItsThrottling) {
  SetCgroup("app", 0);
  StartThreadIn("app");
  rig.SetCpuShare(50, 51, 0.2, 0.8);
  SetCgroup("app", 0.4, 1.2, 20);
  const Scrape scrape = rig.After(0);
  EXPECT_NEAR(scrape.Value("pmu_thread_used_seconds_total"), 0.4, 1e-6);
  EXPECT_NEAR(scrape.Value("pmu_thread_throttled_seconds_total"), 1.2, 1e-6);
  EXPECT_NEAR(scrape.Value("pmu_thread_wait_seconds_total"), 0.4, 1e-6);
  EXPECT_NEAR(scrape.Value("pmu_thread_wait_ratio"), 0.5, 1e-6);
}

TEST_F(TimesFromFiles, AThreadThatSharesItsLimitIsNotShownAsWaiting) {
  SetCgroup("app", 0);
  StartThreadIn("app");
  rig.SetCpuShare(50, 51, 0.05, 0.9);
  SetCgroup("app", 0.4, 3, 20);
  const Scrape scrape = rig.After(0);
  EXPECT_NEAR(scrape.Value("pmu_thread_used_seconds_total"), 0.1, 1e-6);
  EXPECT_FALSE(scrape.Has("pmu_thread_wait_ratio"));
  EXPECT_TRUE(scrape.Has("pmu_bundle_problem", {{"cause", "shared_limit"}}));
}

}  // namespace
}  // namespace exporter
