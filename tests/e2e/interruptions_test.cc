#include <gmock/gmock.h>
#include <sched.h>

#include <atomic>

#include "absl/strings/str_cat.h"
#include "tests/support/cpu_load.h"
#include "tests/support/daemon.h"

// The guests run these tests too, on their older kernels.
namespace testing_support {
namespace {

void BecomeRealTime(int priority) {
  const sched_param parameters{.sched_priority = priority};
  ASSERT_EQ(::sched_setscheduler(0, SCHED_FIFO, &parameters), 0);
}

class Interruptions : public testing::Test {
 protected:
  static constexpr const char* kTime = "pmu_thread_interrupted_seconds_total";

  void SetUp() override { SKIP_UNLESS_ROOT(); }

  void Start(const std::string& thread, const std::string& more_targets = "") {
    daemon.Start(absl::StrCat("min_interval: 0s\ndiscovery_interval: 1h\ntargets:\n",
                              "  t: {threads: {thread: ", thread, "}, bundles: interruptions}\n",
                              more_targets),
                 [] { PinTo(0); });
    ASSERT_EQ(daemon.Metrics().Status("t", "interruptions"), "ok") << daemon.log();
  }

  // The poller is a real-time task, so that the machine's other work stays off its CPU.
  Scrape AfterPollingBeside(const std::function<void()>& work) {
    std::atomic<bool> is_polling = false;
    Worker beside("beside", 0);
    beside.Do([] { BecomeRealTime(2); });  // Some guests have only one CPU.
    beside.Begin([&] {
      while (!is_polling) ::usleep(1000);
      work();
      is_polling = false;
    });
    poller.Do([&] {
      BecomeRealTime(1);
      for (is_polling = true; is_polling;) Spin(1000);
    });
    beside.Wait();
    return daemon.Metrics();
  }

  static double GapsOver(const Scrape& scrape, const char* seconds) {
    return scrape.Value("pmu_thread_interruption_seconds_count") -
           scrape.Value("pmu_thread_interruption_seconds_bucket", {{"le", seconds}});
  }

  Worker poller{"poller", LastCpu()};
  Daemon daemon;
};

TEST_F(Interruptions, ShowATaskThatTakesTheCpuTwentyTimesByNameAndInTheHistogram) {
  Worker intruder("intruder", LastCpu());
  intruder.Do([] { BecomeRealTime(2); });
  Start("poller");
  double taken = 0;
  const Scrape scrape = AfterPollingBeside([&] {
    intruder.Do([&] {
      for (int i = 0; i < 20; ++i) {
        ::usleep(3000);
        taken -= SecondsOf(CLOCK_MONOTONIC);
        SpinFor(0.003);
        taken += SecondsOf(CLOCK_MONOTONIC);
      }
    });
  });
  // Interrupts within the intruder's time are charged under their own names.
  EXPECT_NEAR(scrape.Value(kTime, {{"culprit", "intruder"}}), taken, taken * 0.1);
  EXPECT_GE(GapsOver(scrape, "0.001024"), 20);
  const double all = scrape.Value("pmu_thread_interruption_seconds_sum");
  EXPECT_NEAR(scrape.Sum(kTime), all, all * 0.01);
  // Any further long gap, as the kernel gives to ordinary tasks, has its time in the sum too.
  EXPECT_LE(GapsOver(scrape, "0.001024"), 20 + (all - taken) / 0.001024);
}

TEST_F(Interruptions, ShowOurOwnScrape) {
  Start("poller", "  host: {cpus: all, bundles: page-faults}");
  const Scrape scrape = AfterPollingBeside([&] {
    for (int i = 0; i < 5; ++i) daemon.Metrics();
  });
  EXPECT_GT(scrape.Sum(kTime, {{"culprit", "irq:call_function_single"}}) +
                scrape.Sum(kTime, {{"culprit", "irq:IPI"}}),
            0);
}

TEST_F(Interruptions, LeaveOutTheTimeForWhichTheThreadSleeps) {
  const CpuCgroup cgroup("hog");
  const CpuLoad hog(cgroup, "hog", LastCpu());
  poller.Do([] { BecomeRealTime(1); });
  Start("poller");
  hog.Begin();
  poller.Do([] {
    for (int i = 0; i < 20; ++i) ::usleep(5000);
  });
  const Scrape scrape = daemon.Metrics();
  EXPECT_EQ(scrape.Sum(kTime, {{"culprit", "hog"}}), 0);
  EXPECT_LT(scrape.Value("pmu_thread_interruption_seconds_sum"), 0.05);
}

TEST_F(Interruptions, NameThrottlingAndNotWhoRanMeanwhile) {
  const CpuCgroup limited("limited");
  const CpuCgroup free("free");
  limited.LimitTo(0.1);
  limited.SetWeight(4);
  const CpuLoad worker(limited, "limited", LastCpu());
  const CpuLoad hog(free, "throttled", LastCpu());
  Start("limited");
  hog.Begin();
  worker.Begin();
  ::usleep(800'000);
  worker.Pause();
  const Scrape scrape = daemon.Metrics();
  const double throttled = limited.ThrottledSeconds();
  EXPECT_NEAR(scrape.Value(kTime, {{"culprit", "throttled"}}), throttled, throttled * 0.1);
  EXPECT_LT(scrape.Value(kTime, {{"culprit", "task:throttled"}}), throttled / 5);
}

}  // namespace
}  // namespace testing_support
