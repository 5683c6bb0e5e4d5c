// All that a source of counts takes: this file, and its one call of RegisterSource.

#include <gmock/gmock.h>

#include <future>

#include "exporter/count/count_source.h"
#include "tests/support/rig.h"

namespace exporter {
namespace {

using testing::HasSubstr;
using testing_support::Rig;
using testing_support::Scrape;

// What a made-up accelerator tells, by a clock of its own.
struct Accelerator {
  absl::Status down;
  double seconds = 0;
  std::uint64_t busy_nanoseconds = 0;
  std::function<void()> on_discovery = [] {};
} accelerator;

class AcceleratorSource final : public CountSource {
 public:
  std::unique_ptr<Change> Prepare(Round& /*round*/) override {
    accelerator.on_discovery();
    return nullptr;
  }

  void Read(Sink& sink) override {
    if (!accelerator.down.ok()) return sink.AddEvents("accelerator", accelerator.down);
    Report report{
        .events = {.time = pmu::Nanos(static_cast<std::int64_t>(accelerator.seconds * 1e9))}};
    report.events.Set("w", "busy", accelerator.busy_nanoseconds);
    sink.AddEvents("accelerator", report);
  }
};

SourceKind AcceleratorKind() {
  return {.serves = [](const TargetConfig& target) { return target.name == "offloaded"; },
          .make = [](const SourceContext&) -> std::unique_ptr<CountSource> {
            return std::make_unique<AcceleratorSource>();
          },
          .events = {.source = "accelerator",
                     .events = {{"busy", "Nanoseconds in which it worked for the thread."}},
                     .advice = "is counted only on the target offloaded",
                     .bounds = {{"accelerator/busy/",
                                 [](const Increases& increases) { return increases.seconds * 1e9; },
                                 "it was busy for longer than there was time"}}}};
}

class NewSource : public testing::Test {
 protected:
  void SetUp() override {
    RegisterSource(AcceleratorKind());
    accelerator = {};
    rig.AddThread(50, "app", 51, "w", 0);
    rig.AddBundle("offload",
                  R"(counters: {busy: {event: accelerator/busy/, scale: 1e-9}, faults: faults}
metrics: {busy_ratio: busy / seconds, faults_per_busy_second: faults / busy})");
    rig.Configure(
        "min_interval: 0s\nwindow: 1s\ntargets: {offloaded: {threads: {process: app}, bundles: "
        "offload}}");
  }

  // The other tests list every source.
  void TearDown() override {
    SourceKinds().pop_back();
    AllReportedEvents().pop_back();
  }

  Scrape AfterWork(double seconds, double busy) {
    accelerator.seconds += seconds;
    accelerator.busy_nanoseconds += static_cast<std::uint64_t>(busy * 1e9);
    return rig.After(2);
  }

  Rig rig{"no-pmu"};
};

TEST_F(NewSource, GivesTotalsAndRatiosByItsOwnClockBesideTheKernelsCounts) {
  const Scrape scrape = AfterWork(4, 1);
  EXPECT_EQ(scrape.Status("offloaded", "offload"), "ok");
  EXPECT_EQ(scrape.Value("pmu_thread_busy_total"), 1);
  EXPECT_EQ(scrape.Value("pmu_thread_faults_total"), 2000);
  EXPECT_EQ(scrape.Value("pmu_thread_busy_ratio"), 0.25);
  EXPECT_EQ(scrape.Value("pmu_thread_faults_per_busy_second"), 4000);
}

TEST_F(NewSource, ThatIsDownOrOnAnotherTargetSaysWhy) {
  accelerator.down = pmu::Unavailable("its driver is unloaded");
  const Scrape down = AfterWork(2, 1);
  EXPECT_FALSE(down.Has("pmu_thread_busy_total"));
  EXPECT_EQ(down.Value("pmu_bundle_problem", {{"cause", "source_down"}}), 1);
  EXPECT_EQ(rig.Message("offloaded", "offload"), "its driver is unloaded");
  rig.Configure("targets: {t: {threads: {process: app}, bundles: offload}}");
  EXPECT_EQ(rig.After(1).Value("pmu_bundle_problem", {{"cause", "wrong_scope"}}), 1);
  EXPECT_THAT(rig.Message("t", "offload"), HasSubstr("only on the target offloaded"));
}

TEST_F(NewSource, HasAnIncreaseWithheldThatBreaksItsBound) {
  AfterWork(2, 2);
  const Scrape broken = AfterWork(2, 2.5);
  EXPECT_EQ(broken.Value("pmu_thread_busy_total"), 2);
  EXPECT_FALSE(broken.Has("pmu_thread_busy_ratio"));
  EXPECT_EQ(broken.Value("pmu_bundle_problem", {{"cause", "impossible"}}), 1);
  EXPECT_EQ(broken.Value("pmu_exporter_gaps_total"), 1);
  EXPECT_THAT(rig.Message("offloaded", "offload"), HasSubstr("longer than there was time"));
  const Scrape next = AfterWork(2, 1);
  EXPECT_EQ(next.Value("pmu_thread_busy_total"), 3);
  EXPECT_EQ(next.Value("pmu_thread_busy_ratio"), 0.5);
}

TEST_F(NewSource, ThatHoldsUpDiscoveryLeavesScrapesGoingButNotOk) {
  std::promise<void> entered;
  std::promise<void> may_leave;
  accelerator.on_discovery = [&] {
    entered.set_value();
    may_leave.get_future().wait();
  };
  std::thread discovery([&] { rig.collector.Discover(); });
  entered.get_future().wait();
  EXPECT_EQ(AfterWork(2, 1).Status("offloaded", "offload"), "ok");
  const Scrape overdue = rig.After(7);
  EXPECT_EQ(overdue.Status("offloaded", "offload"), "partial");
  EXPECT_EQ(overdue.Value("pmu_bundle_problem", {{"cause", "discovery_overdue"}}), 1);
  may_leave.set_value();
  discovery.join();
  EXPECT_EQ(rig.After(1).Status("offloaded", "offload"), "ok");
}

}  // namespace
}  // namespace exporter
