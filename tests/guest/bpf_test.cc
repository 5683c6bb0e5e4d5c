#include <gmock/gmock.h>
#include <sys/random.h>

#include "tests/guest/guest.h"
#include "tests/support/cgroup.h"
#include "tests/support/interrupts.h"

// BPF on the guest's hardware PMU. The kernel's own cgroup events are the outside figure.
namespace testing_support {
namespace {

class GuestBpf : public testing::Test {
 protected:
  static constexpr double kLoop = 100e6;  // Instructions.

  void Start(const std::string& targets, const std::string& discovery_interval = "1h") {
    daemon.Start(absl::StrCat(kBriefGaps, "min_interval: 0s\ndiscovery_interval: ",
                              discovery_interval, "\ntargets:\n", targets),
                 BusyCpu::KeepAway);
  }
  static std::string By(const std::string& method,
                        const std::string& keys = "bundles: inst-and-clock") {
    return absl::StrCat("  ", method, ": {cgroups: 'pmu-test-*', method: ", method, ", ", keys,
                        "}\n");
  }
  void Loop(int cpu = LastCpu()) const {
    cgroup.Run([&] { PinTo(cpu), Spin(kLoop / 2); });
  }
  static double Instructions(const Scrape& scrape, const char* target) {
    return scrape.Value("pmu_cgroup_instructions_total", {{"target", target}});
  }

  const Cgroup cgroup{"a"};
  Daemon daemon;
};

TEST_F(GuestBpf, AgreesWithEventsOnTheInstructionsOfNestedCgroupsAndOfAProcess) {
  const Cgroup child(cgroup, "child");
  Start(By("events") + By("bpf") +
        absl::StrCat("  p: {processes: {pid: ", ::getpid(), "}, bundles: inst-and-clock}"));
  Loop(0);
  for (int i = 0; i < 10; ++i) child.Run([] { PinTo(LastCpu()), Spin(kLoop / 20); });
  const Scrape scrape = daemon.Metrics();
  const double by_events = Instructions(scrape, "events");
  EXPECT_NEAR(by_events, 2 * kLoop, 2 * kLoop / 10);
  EXPECT_NEAR(Instructions(scrape, "bpf"), by_events, by_events / 100);
  EXPECT_GT(scrape.Value("pmu_process_instructions_total"), 2 * kLoop);
  EXPECT_EQ(scrape.Sum("pmu_exporter_missed_switches_total"), 0);
  std::cout << "instructions by BPF over those by events: "
            << Instructions(scrape, "bpf") / by_events << "\n";
}

// The emulator runs its CPUs in turns, so the two methods are read far apart. The poller therefore
// stays in the kernel after its loop, where it adds nothing to the count of user mode.
TEST_F(GuestBpf, AgreesWithEventsOnATaskThatNeverSwitches) {
  std::ofstream("/proc/sys/kernel/sched_rt_runtime_us") << -1;
  // From Linux 6.12 this too lets other tasks interrupt a real-time task.
  std::ofstream("/sys/kernel/debug/sched/fair_server/cpu1/runtime") << 0;
  daemon.AddBundle("user", "counters: {instructions: 'instructions:u'}");
  Start(By("events", "bundles: [user, scheduler]") + By("bpf", "bundles: [user, scheduler]"));
  Worker("scraper", 0).Do([&] {
    const Process poller({"true"}, [&] {
      PinTo(1);
      std::vector<char> buffer(1 << 20);
      const sched_param priority{.sched_priority = 1};
      ::sched_setscheduler(0, SCHED_FIFO, &priority);
      cgroup.Take(0);
      Spin(kLoop / 2);
      while (::getrandom(buffer.data(), buffer.size(), GRND_INSECURE) > 0) continue;
    });
    ::sleep(1);
    const Scrape scrape = daemon.Metrics();
    const double by_events = Instructions(scrape, "events");
    EXPECT_EQ(scrape.Sum("pmu_cgroup_context_switches_total"), 0);
    EXPECT_NEAR(by_events, kLoop, kLoop / 10);
    EXPECT_NEAR(Instructions(scrape, "bpf"), by_events, by_events / 100);
    std::cout << "the same without a switch: " << Instructions(scrape, "bpf") / by_events << "\n";
  });
}

TEST_F(GuestBpf, ScalesEachCgroupWhenGroupsTakeTurns) {
  for (const char* name : {"p", "q", "r"})
    daemon.AddBundle(name, CopiesOfInstructions(name, 4, name[0] * 10));
  Start(By("bpf", "bundles: [p, q, r]"));
  for (int i = 0; i < 4; ++i) Loop();
  const Scrape scrape = daemon.Metrics();
  for (const std::string bundle : {"p", "q", "r"}) {
    EXPECT_NEAR(scrape.Value("pmu_cgroup_" + bundle + "0_total"), 4 * kLoop, 4 * kLoop * 0.05);
    EXPECT_LT(scrape.Value("pmu_cgroup_running_seconds_total", {{"bundle", bundle}}),
              scrape.Value("pmu_cgroup_enabled_seconds_total", {{"bundle", bundle}}) / 2);
  }
}

TEST_F(GuestBpf, ClosesAGroupThatGetsNoCountersUntilTheyAreFree) {
  daemon.AddBundle("full", CopiesOfInstructions("p", kFreeCounters, 10));
  Start(By("bpf", "bundles: [full, scheduler]"), "200ms");
  std::vector<pmu::UniqueFd> pinned = PinCounters(LastCpu(), 1);
  const Scrape starved = daemon.AwaitStatus("bpf", "full", "not_scheduled");
  EXPECT_FALSE(starved.Has("pmu_cgroup_p0_total"));
  EXPECT_EQ(starved.Status("bpf", "scheduler"), "ok");
  pinned.clear();
  daemon.AwaitStatus("bpf", "full", "ok");
  Loop();
  EXPECT_NEAR(daemon.Metrics().Value("pmu_cgroup_p0_total"), kLoop, kLoop * 0.05);
}

TEST_F(GuestBpf, StopFreesEveryCounter) {
  daemon.AddBundle("full", CopiesOfInstructions("p", kFreeCounters, 10));
  Start(By("bpf", "bundles: full"));
  // A thread's events get only the counters that those of its CPU leave.
  const auto counted_by_perf = [] {
    return RunToEnd({"perf", "stat", "-x,", "-e", "instructions", "true"})
               .err.find("not counted") == std::string::npos;
  };
  EXPECT_FALSE(counted_by_perf());
  ASSERT_EQ(daemon.Command({"stop"}).status, 0);
  EXPECT_TRUE(counted_by_perf());
}

TEST_F(GuestBpf, SaysSoWhenACpuWasOfflineAndCountsThereAgain) {
  Start(By("bpf"));
  for (const bool is_seen_offline : {false, true}) {
    SCOPED_TRACE(is_seen_offline);
    SetCpuOneOnline(false);
    if (is_seen_offline) {
      daemon.process->Signal(SIGUSR1);
      daemon.Await([](const Scrape& scrape) {
        return !scrape.Has("pmu_cpu_info", {{"cpu", "1"}});
      });
    }
    SetCpuOneOnline(true);
    if (!is_seen_offline) {
      const Scrape lost = daemon.Metrics();
      EXPECT_EQ(lost.Status("bpf", "inst-and-clock"), "partial");
      EXPECT_FALSE(lost.Has("pmu_cgroup_ipc"));
    }
    daemon.process->Signal(SIGUSR1);
    const Scrape before = daemon.Await([](const Scrape& scrape) {
      return scrape.Has("pmu_cpu_info", {{"cpu", "1"}}) &&
             scrape.Status("bpf", "inst-and-clock") == "ok";
    });
    Loop();
    EXPECT_NEAR(Instructions(daemon.Metrics(), "bpf") - Instructions(before, "bpf"), kLoop,
                kLoop * 0.05);
  }
}

}  // namespace
}  // namespace testing_support
