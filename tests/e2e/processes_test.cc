#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <atomic>
#include <cstring>
#include <thread>

#include "absl/strings/str_cat.h"
#include "pmu/base/files.h"
#include "tests/support/cgroup.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

namespace testing_support {
namespace {

constexpr const char* kProcessFaults = "pmu_process_minor_faults_total";

// Returns at once. The child has its parent's name.
pid_t ForkChild(const std::function<void()>& work) {
  const pid_t child = ::fork();
  if (child != 0) return child;
  work();
  ::_exit(0);
}

class Processes : public testing::Test {
 protected:
  // The test and the processes that it forks share this.
  struct Shared {
    std::atomic<int> ready;  // The last stage that a process has reached.
    std::atomic<int> allowed;
    std::atomic<long> faults;
  };

  void SetUp() override { SKIP_UNLESS_ROOT(); }
  void TearDown() override { shared->allowed = INT_MAX; }

  std::string Config(const std::string& bundles = "page-faults") const {
    return absl::StrCat(kEager, "targets: {t: {processes: {process: '", name,
                        "(-(?P<role>.*))?'}, bundles: [", bundles, "]}}");
  }

  // Starts a process that the configuration selects, and waits until it has reached stage 1.
  void StartParent(const std::function<void()>& work) {
    parent.emplace(Arguments{"true"}, [&] {
      ::prctl(PR_SET_NAME, name.c_str());
      work();
      ::_exit(0);
    });
    ASSERT_TRUE(Eventually([&] { return shared->ready == 1; }));
  }

  // In a forked process: says that it has reached the stage, and waits until it may go on.
  void Pause(int stage) const {
    shared->ready = stage;
    AwaitLeave(stage);
  }
  void AwaitLeave(int stage) const {
    while (shared->allowed < stage) ::usleep(1000);
  }
  void GoOnTo(int stage) const {
    shared->allowed = stage - 1;
    ASSERT_TRUE(Eventually([&] { return shared->ready == stage; }));
  }

  const std::string name = absl::StrCat("p", ::getpid());
  Shared* const shared = static_cast<Shared*>(
      ::mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  Daemon daemon;
  std::optional<Process> parent;
};

long FaultsOfSelfAndChildren() {
  rusage self{};
  rusage children{};
  ::getrusage(RUSAGE_SELF, &self);
  ::getrusage(RUSAGE_CHILDREN, &children);
  return self.ru_minflt + children.ru_minflt;
}

// The kernel's own account of the faults is the outside figure.
TEST_F(Processes, MatchByCmdlineAfterTheirMainThreadHasExited) {
  StartParent([&] {
    std::thread([this] {
      Pause(1);
      ::_exit(0);
    }).detach();
    ::syscall(SYS_exit, 0);
  });
  ASSERT_TRUE(Eventually(
      [&] { return pmu::ReadValue(absl::StrCat("/proc/", parent->pid(), "/cmdline")).empty(); }));
  const std::string selector =
      absl::StrCat("{pid: ", parent->pid(), ", cmdline: '.+'}, bundles: page-faults}");
  daemon.Start(
      absl::StrCat("targets: {p: {processes: ", selector, ", t: {threads: ", selector, "}"));
  daemon.AwaitSeries(kProcessFaults);
  daemon.AwaitSeries("pmu_thread_minor_faults_total");
}

TEST_F(Processes, AParentIsChargedWithAllTheFaultsOf200ShortChildren) {
  StartParent([&] {
    Pause(1);
    const long before = FaultsOfSelfAndChildren();
    for (int i = 0; i < 200; ++i) {
      ForkChild([] { TouchNewPages(500); });
      if (i % 4 == 3)
        while (::wait(nullptr) > 0) continue;
    }
    shared->faults = FaultsOfSelfAndChildren() - before;
    Pause(2);
  });
  daemon.Start(Config());
  GoOnTo(2);
  const Scrape scrape = daemon.Metrics();
  EXPECT_GE(shared->faults, 200 * 500);
  EXPECT_NEAR(scrape.Value(kProcessFaults, {{"process", name}}), shared->faults,
              shared->faults / 200.0);
  EXPECT_EQ(scrape.Value("pmu_bundle_instances", {{"state", "counting"}}), 1);
  EXPECT_EQ(scrape.Status("t", "page-faults"), "ok");
  RecordProperty("counted_of_known",
                 absl::StrCat(scrape.Value(kProcessFaults), " of ", shared->faults.load()));
}

// Most of a child's time goes to freeing its memory, during which a neighbour often preempts it.
TEST_F(Processes, AChildsExitIsChargedInFull) {
  const Cgroup cgroup("same");
  const Process neighbour({"true"}, [] {
    for (PinTo(0), ::prctl(PR_SET_PDEATHSIG, SIGKILL);;) ::usleep(200);
  });
  StartParent([&] {
    PinTo(0);
    cgroup.Take(0);
    constexpr std::size_t kBytes = 200 << 20;
    void* const memory = ::mmap(nullptr, kBytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ::madvise(memory, kBytes, MADV_NOHUGEPAGE);
    std::memset(memory, 1, kBytes);
    Pause(1);
    for (int i = 0; i < 50; ++i) ForkChild([] {}), ::wait(nullptr);
    Pause(2);
  });
  daemon.Start(absl::StrCat(kEager, "targets: {t: {processes: {process: ", name,
                            "}, bundles: page-faults}, c: {cgroups: ", cgroup.name,
                            ", method: events, bundles: page-faults}}"));
  GoOnTo(2);
  const Scrape scrape = daemon.Metrics();
  const double by_events = scrape.Value("pmu_cgroup_enabled_seconds_total");
  EXPECT_NEAR(scrape.Value("pmu_process_enabled_seconds_total"), by_events, by_events / 20);
  parent.reset();
}

TEST_F(Processes, ThreadsAndDescendantsThatWereThereBeforeCountOnce) {
  StartParent([&] {
    ForkChild([&] {
      ForkChild([&] { Pause(1), TouchNewPages(4000); });
      AwaitLeave(1), TouchNewPages(2000), ::wait(nullptr);
    });
    std::thread([&] { AwaitLeave(1), TouchNewPages(1000); }).join();
    ::wait(nullptr);
    Pause(2);
  });
  daemon.Start(Config());
  EXPECT_EQ(daemon.Metrics().Value("pmu_bundle_instances", {{"state", "counting"}}), 1);
  GoOnTo(2);
  EXPECT_NEAR(daemon.Metrics().Value(kProcessFaults), 7150, 150);
}

TEST_F(Processes, AnOrphanStaysWithItsAncestorThroughAReloadAndAStop) {
  StartParent([&] {
    Pause(1);
    ForkChild([&] {
      ::prctl(PR_SET_NAME, (name + "-orphan").c_str());
      for (int stage = 2; stage < 5; ++stage) Pause(stage), TouchNewPages(2000);
      Pause(5);
    });
  });
  daemon.Start(Config());
  GoOnTo(2);
  parent->Wait();
  daemon.WriteConfig(Config("page-faults, scheduler"));
  ASSERT_EQ(daemon.Command({"reload"}).status, 0);
  GoOnTo(3);
  ASSERT_EQ(daemon.Command({"stop"}).status, 0);
  GoOnTo(4);
  ASSERT_EQ(daemon.Command({"start"}).status, 0);
  GoOnTo(5);
  shared->allowed = 5;
  const Scrape scrape = daemon.AwaitStatus("t", "page-faults", "no_match");
  EXPECT_EQ(scrape.Select(kProcessFaults).size(), 1);
  EXPECT_NEAR(scrape.Value(kProcessFaults, {{"process", name}}), 4150, 150);
}

TEST_F(Processes, ANewNameGivesANewSeriesWithItsNamedGroups) {
  StartParent([&] {
    Pause(1);
    TouchNewPages(1000);
    ::prctl(PR_SET_NAME, (name + "-db").c_str());
    Pause(2);
    TouchNewPages(2000);
    Pause(3);
  });
  daemon.Start(Config());
  GoOnTo(2);
  daemon.AwaitSeries(kProcessFaults, {{"role", "db"}});
  GoOnTo(3);
  const Scrape scrape = daemon.Metrics();
  EXPECT_NEAR(scrape.Value(kProcessFaults, {{"process", name}}), 1050, 50);
  EXPECT_NEAR(scrape.Value(kProcessFaults, {{"process", name + "-db"}, {"role", "db"}}), 2025, 25);
}

// As on a Kubernetes node that is itself a container. BPF sees other ids than that /proc shows.
TEST_F(Processes, AreFoundInAPidNamespaceOfTheirOwn) {
  daemon.Start(Config(), [&] {
    ::unshare(CLONE_NEWPID | CLONE_NEWNS);
    if (::fork() != 0) ::prctl(PR_SET_PDEATHSIG, SIGKILL), ::_exit(::wait(nullptr));
    ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr);
    ::mount("proc", "/proc", "proc", 0, nullptr);
    ForkChild([&] {
      ::prctl(PR_SET_NAME, name.c_str());
      Pause(1);
      ForkChild([] { TouchNewPages(3000); });
      ::wait(nullptr);
      Pause(2);
    });
  });
  daemon.AwaitStatus("t", "page-faults", "ok");
  GoOnTo(2);
  EXPECT_NEAR(daemon.Metrics().Value(kProcessFaults), 3100, 100);
  daemon.process.reset();
}

TEST_F(Processes, AnOrphanStaysCountedThroughAReloadThatWidensTheSelector) {
  StartParent([&] {
    Pause(1);
    ForkChild([&] {
      ::prctl(PR_SET_NAME, "worker");
      Pause(2);
      TouchNewPages(5000);
      Pause(3);
    });
  });
  daemon.Start(Config());
  GoOnTo(2);
  parent->Wait();
  const double before = daemon.Metrics().Sum(kProcessFaults);
  daemon.WriteConfig(absl::StrCat(kEager, "targets: {t: {processes: {process: '", name,
                                  "(-(?P<role>.*))?|other'}, bundles: page-faults}}"));
  ASSERT_TRUE(daemon.Reload());
  GoOnTo(3);
  const Scrape scrape = daemon.Metrics();
  EXPECT_NEAR(scrape.Sum(kProcessFaults) - before, 5000, 100);
  EXPECT_EQ(scrape.Status("t", "page-faults"), "ok");
}

// No round of discovery comes while the jobs live.
TEST_F(Processes, CountFromTheirExecHoweverBrieflyTheyLive) {
  const std::string program = daemon.dir / name;
  std::filesystem::copy_file("/bin/true", program);
  daemon.Start(absl::StrCat(
      "min_interval: 0s\ndiscovery_interval: 1h\ntargets: {t: {processes: {process: ", name,
      "}, bundles: page-faults}}"));
  const auto faults_of_twenty = [&](int pages_before_exec) {
    const double before = daemon.Metrics().Sum(kProcessFaults);
    for (int i = 0; i < 20; ++i) RunToEnd({program}, [&] { TouchNewPages(pages_before_exec); });
    daemon.process->Signal(SIGUSR1);
    return daemon.Await([&](const Scrape& one) { return one.Sum(kProcessFaults) > before; })
               .Sum(kProcessFaults) -
           before;
  };
  const double faults = faults_of_twenty(1);
  EXPECT_GT(faults, 20 * 20);  // Loading the C library takes more than that.
  EXPECT_NEAR(faults_of_twenty(1000), faults, faults / 5);
  EXPECT_EQ(daemon.Metrics().Status("t", "page-faults"), "ok");
}

}  // namespace
}  // namespace testing_support
