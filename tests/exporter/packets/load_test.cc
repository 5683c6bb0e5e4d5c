#include <gmock/gmock.h>

#include "exporter/packets/load_meter.h"
#include "exporter/packets/saturation.h"
#include "tests/support/rig.h"

namespace exporter {
namespace {

using std::chrono::milliseconds;

struct ScheduledThread {
  void Show(int now, int ran, int waited, int sleeps) const {
    dir.Write("schedstat", absl::StrCat(ran, "000000 ", waited, "000000 1\n"));
    dir.Write("status", absl::StrCat("State:\tR (running)\nvoluntary_ctxt_switches:\t", sleeps,
                                     "\nnonvoluntary_ctxt_switches:\t", now, "\n"));
  }

  std::optional<CpuShare> At(int now, int ran, int waited = 0, int sleeps = 0) {
    Show(now, ran, waited, sleeps);
    return clock.Advance(dir.path(), milliseconds(now));
  }

  testing_support::TempDir dir;
  WorkerClock clock;
};

TEST(WorkerClock, TellsSleepFromTimeThatWasTakenAway) {
  ScheduledThread thread;
  EXPECT_FALSE(thread.At(0, 500));
  EXPECT_THAT(thread.At(100, 570, 10).value(), testing::FieldsAre(0.7, 0.3, false));
  EXPECT_THAT(thread.At(200, 640, 20, 1).value(), testing::FieldsAre(0.7, 0.1, true));
  EXPECT_FALSE(thread.clock.Advance(thread.dir / "gone", milliseconds(300)));
  EXPECT_FALSE(thread.clock.sees_thread());
}

TEST(WorkerClock, GivesAPollerAllOfItsTimeIfTheKernelBooksItOnceASecond) {
  ScheduledThread thread;
  for (int now = 0; now <= 1000; now += 50) thread.At(now, now / 1000 * 1000);
  for (int now = 1050; now < 5000; now += 50)
    EXPECT_EQ(thread.At(now, now / 1000 * 1000).value().ran, 1) << now;
}

TEST(LoadMeter, LosesNoWorkToAClockThatJittersAndNeverPassesFullLoad) {
  LoadMeter meter;
  Report::Counts counts;
  for (int i = 0; i < 100; ++i) {
    meter.Add(i % 2 == 0 ? 0.96e9 : 1.04e9, 1e9, {});
    meter.AddTo(counts);
    EXPECT_LE(counts[kWorkTicks], counts[kLoopTicks]);
  }
  EXPECT_NEAR(counts[kWorkTicks], 1e11, 1);
  EXPECT_NEAR(counts[kLoopTicks], 1e11, 0.05e9);
}

TEST(WorkerLoads, HasTimeForAnIterationThatIsBookedSamplesAfterItBegan) {
  testing_support::Rig host("zen4");
  WorkerLoads loads(host.kernel, 1e9);
  Report::Counts last;
  for (std::uint64_t sample = 0; sample <= 30; ++sample) {
    Report report;
    Report::Counts& counts = report.events.by_key["1"].counts;
    counts[kWorkTicks] = counts[kLoopTicks] = sample / 3 * 150'000'000;
    host.kernel.SkipAhead(milliseconds(50));
    loads.Correct(report, {});
    EXPECT_LE(counts[kWorkTicks] - last[kWorkTicks], counts[kLoopTicks] - last[kLoopTicks]);
    last = counts;
  }
  EXPECT_EQ(last[kWorkTicks], 1'500'000'000);
  EXPECT_NEAR(last[kLoopTicks], 1.5e9, 0.101e9);  // Only the first iteration is counted twice.
}

TEST(WorkerLoads, TakesOnlyTheWaitsWithinItsLoopFromTheWorkOfASleeper) {
  // All in milliseconds of one second, in which the worker ran for 200 and waited for 500.
  const auto work_of = [](std::uint64_t busy, std::uint64_t total) {
    testing_support::Rig host("zen4");
    const ScheduledThread thread;
    WorkerLoads loads(host.kernel, 1e3);
    Report report;
    for (const int second : {0, 1}) {
      report.events.by_key["1"].counts = {{kWorkTicks, second * busy},
                                          {kLoopTicks, second * total}};
      thread.Show(second * 1000, second * 200, second * 500, second);
      host.kernel.SkipAhead(milliseconds(1000));
      loads.Correct(report, {{"1", thread.dir.path()}});
    }
    return static_cast<double>(report.events.by_key["1"].counts[kWorkTicks]);
  };
  EXPECT_NEAR(work_of(150, 180), 150, 1);
  EXPECT_NEAR(work_of(300, 400), 150, 1);
  EXPECT_NEAR(work_of(300, 1000), 150, 3);
}

TEST(Saturation, NeedsABusyWorkerWhoseBatchCannotUsefullyGrow) {
  const auto seconds_of = [](double load, double batch, std::optional<double> polls,
                             double waited = 0) {
    Saturation saturation;
    for (int i = 0; i < 3; ++i) saturation.Add({1, load, waited, batch * polls.value_or(0), polls});
    return saturation.seconds();
  };
  EXPECT_EQ(seconds_of(0.97, 3.5, 1.5e6), 0);
  EXPECT_EQ(seconds_of(0.3, 64, 1000), 0);
  EXPECT_EQ(seconds_of(0.97, 22.3, 4e5), 3);
  EXPECT_EQ(seconds_of(0.48, 22.3, 2e5, 0.5), 3);
  EXPECT_EQ(seconds_of(0.97, 2.5, 1e4), 3);
  EXPECT_EQ(seconds_of(0.97, 4, 1.5e6), 2);
  EXPECT_EQ(seconds_of(0.97, 0, std::nullopt), 3);
  EXPECT_EQ(seconds_of(0.88, 0, std::nullopt), 0);
}

TEST(KernelPacketCost, FollowsTheWorkAndNotTheRate) {
  testing_support::Rig host("zen4");
  int idle = 0;
  std::vector<std::uint32_t> packets(host.kernel.online.size());
  const auto forward = [&](int rate, int busy_percent) {
    idle += 100 - busy_percent;
    packets[1] += rate;
    host.dir.Write("proc/stat",
                   absl::StrCat("cpu  1 2 3 4 5 6\ncpu1 7 0 7 ", idle, " 9 0 0 0\nintr 5\n"));
    host.SetKernelPackets(packets);
  };
  forward(0, 0);
  host.Configure("window: 1s\ntargets: {t: {cpus: 1, packets: kernel, bundles: packet-cost}}");
  for (const auto& [rate, busy_percent, cost] :
       {std::tuple{50'000, 5, 1e-6}, {50'000, 20, 4e-6}, {200'000, 80, 4e-6}}) {
    forward(rate, busy_percent);
    EXPECT_NEAR(host.After(1).Value("pmu_cpu_cpu_seconds_per_packet"), cost, cost / 100);
  }
}

}  // namespace
}  // namespace exporter
