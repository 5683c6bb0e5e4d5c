// The rules of docs/metrics.md, "What the numbers mean", on the classes that keep them.

#include <gmock/gmock.h>

#include <random>

#include "exporter/series/delta_accumulator.h"
#include "tests/support/fake_host.h"

namespace exporter {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;
using ReadKind = DeltaAccumulator::ReadKind;

constexpr std::uint64_t kMs = 1'000'000;

// One series of a target with one bundle, which the tests feed by hand.
class SeriesTotals : public testing::Test {
 protected:
  void Plan(const std::string& bundle, const char* tree = "zen4") {
    testing_support::FakeHost fake(tree);
    fake.dir.Write("bundles/mine.yaml", bundle);
    const Config config =
        LoadConfig(
            fake.dir.Write(
                "e.yaml", "bundle_dirs: bundles\ntargets: {t: {threads: {pid: 1}, bundles: mine}}"))
            .value();
    GroupTester tester(fake.kernel);
    layouts.push_back(
        MakeLayout(config.targets[0], {}, ReadHost(config, fake.roots()).value(), tester));
  }

  // An instance of the series, under the last plan.
  std::unique_ptr<DeltaAccumulator> Start() {
    std::vector<const GroupSpec*> groups;
    groups.reserve(layouts.back().groups.size());
    for (const GroupSpec& group : layouts.back().groups) groups.push_back(&group);
    auto instance = std::make_unique<DeltaAccumulator>(layouts.back(), groups,
                                                       store.SeriesFor(labels, ""), store);
    store.EndChange(now);
    return instance;
  }

  static void Add(DeltaAccumulator& instance, std::uint64_t enabled, std::uint64_t running,
                  const std::vector<std::uint64_t>& counts,
                  ReadKind reading = ReadKind::kOrdinary) {
    instance.Add({pmu::GroupDelta{enabled, running, counts}}, reading);
  }

  void EndReading(pmu::Nanos after) { store.EndReading(now += after, seconds(10)); }

  Series& series() { return store.by_labels().at(labels->text); }
  BundleTotals& totals(int entry = 0) { return std::next(series().entries.begin(), entry)->totals; }
  std::uint64_t Total(std::size_t field = kCounts) {
    return totals().on(0).history().latest()[field];
  }
  std::uint64_t Delta(TimeRange range, std::size_t field = kCounts) {
    return Total(field) - totals().on(0).history().Baseline(range)[field];
  }

  static constexpr const char* kCycles = "counters: {c: cycles}\nmetrics: {rate: c / seconds}";
  const std::shared_ptr<const Labels> labels = MakeLabels({{"thread", "pool"}});
  std::list<GroupLayout> layouts;
  SeriesStore store;
  pmu::Nanos now = seconds(1000);
};

TEST_F(SeriesTotals, CallARegionTooShortIfAQuarterOfItsTimeIsInDoubtAndUntilItDoesBetter) {
  Plan(kCycles);
  const auto region = Start();
  const auto is_too_short = [&](std::uint64_t net_time) {
    const std::vector<std::uint64_t> counts = {net_time};
    const std::vector<std::uint64_t> doubts = {50};
    region->Add({pmu::GroupDelta{net_time, net_time, counts}}, ReadKind::kOrdinary, {},
                {1, doubts});
    EndReading(seconds(1));
    return totals().is_too_short();
  };
  EXPECT_FALSE(is_too_short(300));  // As on an EPYC guest, where a read takes over a microsecond.
  EXPECT_FALSE(is_too_short(200));
  EXPECT_TRUE(is_too_short(199));
  EXPECT_TRUE(is_too_short(229));
  EXPECT_FALSE(is_too_short(231));
}

TEST_F(SeriesTotals, ScaleEachInstanceByItsOwnShareOfThePmu) {
  Plan(kCycles);
  const auto quarter = Start();
  const auto whole = Start();
  Add(*quarter, 100 * kMs, 25 * kMs, {100});
  Add(*whole, 100 * kMs, 100 * kMs, {100});
  EndReading(milliseconds(100));
  EXPECT_EQ(Total(), 400 + 100);  // Scaling the sums would give 320.
  EXPECT_EQ(totals().on(0).raw_count(0), 200);
  EXPECT_EQ(Total(kEnabled), 200 * kMs);
  EXPECT_EQ(Total(kRunning), 125 * kMs);
}

TEST_F(SeriesTotals, KeepTheLastCountsOfAnInstanceAndGoWithTheLastInstance) {
  Plan(kCycles);
  auto first = Start();
  auto second = Start();
  Add(*first, kMs, kMs, {7}, ReadKind::kLast);
  first.reset();
  store.EndChange(now);
  Add(*second, kMs, kMs, {5});
  EndReading(seconds(1));
  EXPECT_EQ(Total(), 12);
  EXPECT_EQ(Delta(TimeRange::kWindow), 12);
  second.reset();
  store.EndChange(now);
  EXPECT_TRUE(store.by_labels().empty());
}

TEST_F(SeriesTotals, OfAPinnedSeriesCarryOnButTheirRatiosStartAnew) {
  Plan(kCycles);
  auto instance = Start();
  const auto pin = std::make_shared<int>();
  series().pin = pin;
  Add(*instance, kMs, kMs, {7}, ReadKind::kLast);
  instance.reset();
  store.EndChange(now);
  EndReading(seconds(5));
  EXPECT_FALSE(totals().was_read());
  instance = Start();
  Add(*instance, kMs, kMs, {5});
  EndReading(seconds(1));
  EXPECT_EQ(Total(), 12);
  EXPECT_EQ(Delta(TimeRange::kWindow), 5);
  EXPECT_EQ(Delta(TimeRange::kWindow, kTime), 1000 * kMs);
}

TEST_F(SeriesTotals, StopAtTheLargestValueRatherThanWrap) {
  Plan(kCycles);
  const auto instance = Start();
  for (int i = 0; i < 3; ++i) Add(*instance, 2, 1, {UINT64_MAX / 3});
  EndReading(seconds(1));
  EXPECT_EQ(Total(), UINT64_MAX);
}

TEST_F(SeriesTotals, SurviveANewPlanOnlyWithTheSameNameEventAndScale) {
  Plan("counters: {same: faults, event: cs, scaled: migrations, name: major-faults}");
  auto instance = Start();
  Add(*instance, kMs, kMs, {1, 2, 3, 4}, ReadKind::kLast);
  instance.reset();
  Plan(
      "counters: {renamed: major-faults, scaled: {event: migrations, scale: 2}, event: "
      "minor-faults, same: faults}");
  instance = Start();
  Add(*instance, kMs, kMs, {10, 20, 30, 40});
  EndReading(seconds(1));
  EXPECT_THAT(std::vector(totals().on(0).history().latest().begin() + kCounts,
                          totals().on(0).history().latest().end()),
              testing::ElementsAre(10, 20, 30, 41));
  EXPECT_EQ(Total(kEnabled), 2 * kMs);
}

TEST_F(SeriesTotals, AreStarvedUntilTheGroupFirstRunsButAnIdleThreadIsNot) {
  Plan(kCycles);
  const auto instance = Start();
  Add(*instance, 0, 0, {0});
  EndReading(seconds(1));
  EXPECT_FALSE(totals().is_starved());
  Add(*instance, kMs, 0, {0});
  EndReading(seconds(1));
  EXPECT_TRUE(totals().is_starved());
  Add(*instance, kMs, kMs, {5});
  EndReading(seconds(1));
  EXPECT_FALSE(totals().is_starved());
  EXPECT_EQ(Total(), 10);
}

TEST_F(SeriesTotals, LeaveAGapAfterAQuarterSecondWithoutCountersAndNoRatioSpansIt) {
  Plan(kCycles);
  const auto instance = Start();
  Add(*instance, 1000 * kMs, 1000 * kMs, {1000});
  EndReading(seconds(1));
  Add(*instance, 249 * kMs, 0, {0});
  EndReading(milliseconds(249));
  EXPECT_FALSE(totals().is_starved());
  Add(*instance, kMs, 0, {0});
  EndReading(milliseconds(1));
  std::array<BundleHealth, 1> health;
  instance->AddHealth(health, {.lasting = pmu::Reason(pmu::Cause::kCountersTaken, "held")});
  EXPECT_EQ(health[0].Status(), pmu::BundleStatus::kNotScheduled);
  Add(*instance, 100 * kMs, 100 * kMs, {100});
  EndReading(milliseconds(100));
  EXPECT_FALSE(totals().is_starved());
  EXPECT_EQ(Total(), 1100);
  EXPECT_EQ(Delta(TimeRange::kWindow), 100);
  EXPECT_EQ(Delta(TimeRange::kSinceReset, kTime), 100 * kMs);
}

TEST_F(SeriesTotals, CoverTheLastWaitOfAnInstanceAtTheRateOfItsLatestTurn) {
  Plan(kCycles);
  store.set_turns(4);
  const auto instance = Start();
  Add(*instance, 100 * kMs, 25 * kMs, {50});
  Add(*instance, 4 * kMs, 0, {0});
  EXPECT_EQ(totals().on(0).total(kCounts), 200);
  Add(*instance, 6 * kMs, 0, {0}, ReadKind::kLast);
  EXPECT_EQ(totals().on(0).total(kCounts), 220);
  EXPECT_EQ(totals().on(0).raw_count(0), 50);
}

TEST_F(SeriesTotals, OfACommandCoverEachWaitAtOnceAndOnlyOnceButNoGap) {
  Plan(kCycles);
  layouts.back().kind = &kinds::kCommand;
  store.set_turns(4);
  const auto instance = Start();
  Add(*instance, 100 * kMs, 25 * kMs, {50});
  Add(*instance, 0, 0, {0});
  Add(*instance, 10 * kMs, 0, {0});
  EXPECT_EQ(totals().on(0).total(kCounts), 220);
  Add(*instance, 8 * kMs, 2 * kMs, {1});
  EXPECT_EQ(totals().on(0).total(kCounts), 224);
  Add(*instance, 300 * kMs, 0, {0});
  EXPECT_EQ(totals().on(0).total(kCounts), 224);
}

TEST_F(SeriesTotals, AreNotStarvedByAnInstanceThatEndedWhileItWaited) {
  Plan(kCycles);
  auto ended = Start();
  const auto running = Start();
  Add(*ended, 900 * kMs, 0, {0}, ReadKind::kLast);
  ended.reset();
  Add(*running, kMs, kMs, {1});
  EndReading(seconds(1));
  EXPECT_FALSE(totals().is_starved());
  EXPECT_EQ(Delta(TimeRange::kWindow, kTime), 0);  // The gap still ends the window.
}

TEST_F(SeriesTotals, OfALostGroupAreNotPublished) {
  Plan(kCycles);
  const auto instance = Start();
  instance->Add({std::nullopt}, ReadKind::kOrdinary);
  EndReading(seconds(1));
  EXPECT_FALSE(totals().was_read());
}

TEST_F(SeriesTotals, DoNotTakeTimeOnTheOtherKindOfCoreForMultiplexing) {
  Plan(kCycles, "alderlake");
  const auto instance = Start();
  // Of 100 ms, the thread spent 60 on one kind and 40 on the other, and had the PMU half the time.
  const std::array<std::uint64_t, 1> hundred = {100};
  instance->Add({pmu::GroupDelta{100 * kMs, 30 * kMs, hundred},
                 pmu::GroupDelta{100 * kMs, 20 * kMs, hundred}},
                ReadKind::kOrdinary);
  EndReading(milliseconds(100));
  for (const auto& [kind, enabled] : {std::pair{0, 60 * kMs}, {1, 40 * kMs}}) {
    EXPECT_EQ(totals(kind).on(0).history().latest()[kEnabled], enabled);
    EXPECT_EQ(totals(kind).on(0).history().latest()[kCounts], 200);
  }
}

TEST_F(SeriesTotals, HaveABaselineForEachTimeRange) {
  Plan(kCycles);
  const auto instance = Start();
  for (const std::uint64_t count : {1, 2, 4, 8, 16}) {
    Add(*instance, kMs, kMs, {count});
    EndReading(seconds(4));
    if (count == 1) store.Reset({"mine"});
    if (count == 2) store.Reset({"another"});
  }
  EXPECT_EQ(Total(), 31);
  EXPECT_EQ(Delta(TimeRange::kLatest), 16);
  EXPECT_EQ(Delta(TimeRange::kWindow), 4 + 8 + 16);
  EXPECT_EQ(Delta(TimeRange::kSinceReset), 2 + 4 + 8 + 16);
}

TEST(Window, IsAtLeastAsLongAsConfiguredAndLittleLongerHoweverScrapesCome) {
  constexpr std::uint64_t kWindow = 10'000 * kMs;
  std::mt19937_64 random(11);
  for (const std::uint64_t longest_pause : {5 * kMs, 900 * kMs, 60'000 * kMs}) {
    ReadingHistory history(kCounts);
    std::array<std::uint64_t, kCounts> record{};
    for (int i = 0; i < 10'000; ++i) {
      record[kTime] += 1 + random() % longest_pause;
      history.Add(record);
      history.SlideWindow(pmu::Nanos(kWindow));
      const std::uint64_t covered = record[kTime] - history.Baseline(TimeRange::kWindow)[kTime];
      ASSERT_GE(covered, std::min(kWindow, record[kTime]));
      ASSERT_LT(covered, kWindow + kWindow / 16 + longest_pause);
    }
  }
}

TEST(ReportedCount, NeverFallsAndChangesItsEpochWhenPacketsMayBeLost) {
  ReportedCount total;
  const auto expect = [&](std::uint64_t epoch, std::uint64_t packets) {
    EXPECT_EQ(total.epoch(), epoch);
    EXPECT_EQ(total.total(), packets);
  };
  total.Follow(100, 0);
  total.Pause(Cause::kSourceDown);
  expect(0, 0);          // It starts when the counters do.
  total.Follow(150, 0);  // A missed answer loses nothing.
  expect(1, 50);
  total.Follow(20, 0);  // The source was cleared.
  expect(2, 50);
  total.Follow(500, 1);  // It restarted, and has already passed its old count.
  total.Follow(510, 1);
  expect(3, 60);
}

}  // namespace
}  // namespace exporter
