#include "pmu/perf/scaling.h"

#include <gtest/gtest.h>

#include <random>

namespace pmu {
namespace {

TEST(Scaling, IsExactWithoutMultiplexing) {
  EXPECT_EQ((Scale{7, 7}.Apply((1ULL << 63) + 1)), (1ULL << 63) + 1);
}

TEST(Scaling, GoesByEachGroupsOwnShare) {
  EXPECT_EQ(MultiplexScaler().Advance(100, 25, 1).Apply(100), 400);
  EXPECT_EQ(MultiplexScaler().Advance(100, 100, 1).Apply(100), 100);
}

TEST(Scaling, TotalNeverFallsWhenCoverageRecovers) {
  // The readings (1000, 10, 1) and (1001, 20, 11), as increases.
  MultiplexScaler scaler;
  EXPECT_EQ(scaler.Advance(10, 1, 1).Apply(1000), 10'000);
  EXPECT_EQ(scaler.Advance(10, 10, 1).Apply(1), 1);
}

TEST(Scaling, MakesUpForAShortWaitButNotForAGap) {
  MultiplexScaler scaler;
  scaler.Advance(0, 0, 1);
  scaler.Advance(249'000'000, 0, 1);
  EXPECT_FALSE(scaler.has_gap());
  EXPECT_EQ(scaler.Advance(1'000'000, 1'000'000, 1).Apply(2), 500);
  scaler.Advance(125'000'000, 0, 1);
  scaler.Advance(125'000'000, 0, 1);
  EXPECT_TRUE(scaler.has_gap());
  EXPECT_EQ(scaler.Advance(10, 10, 1).Apply(5), 5);
  EXPECT_FALSE(scaler.has_gap());
}

TEST(Scaling, EstimatesOnlyFromAsLittleRunningTimeAsTheTurnsExplain) {
  constexpr std::uint64_t kSecond = 1'000'000'000;
  for (const std::size_t turns : {1, 2, 7}) {
    const std::uint64_t bound = kSecond * 5 / 4 * turns + MultiplexScaler::kLongestWait;
    MultiplexScaler scaler;
    EXPECT_EQ(scaler.Advance(bound - 1, kSecond, turns).Apply(kSecond), bound - 1);
    EXPECT_EQ(scaler.Advance(kSecond, kSecond, turns).Apply(3), 3);
    EXPECT_EQ(scaler.Advance(bound, kSecond, turns).Apply(kSecond), kSecond);
    EXPECT_TRUE(scaler.has_gap());
    EXPECT_FALSE(scaler.is_starved());
    EXPECT_EQ(scaler.Advance(turns * kSecond, kSecond, turns).Apply(1), turns);
    EXPECT_FALSE(scaler.has_gap());
  }
}

TEST(Scaling, FindsAGapHoweverOftenItIsRead) {
  for (const std::uint64_t readings : {1, 10, 1000}) {
    MultiplexScaler scaler;
    std::uint64_t total = 0;
    for (std::uint64_t i = 0; i < readings; ++i)
      total += scaler.Advance(10'000'000'000 / readings, 100'000'000 / readings, 1)
                   .Apply(1000 / readings);
    EXPECT_TRUE(scaler.has_gap());
    EXPECT_LE(total, 1000 + 2500);  // At most the first 250 ms are estimated.
  }
}

TEST(Scaling, RecoversASteadyRateHoweverItIsMultiplexedAndRead) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 200; ++round) {
    MultiplexScaler scaler;
    std::uint64_t total = 0;
    std::uint64_t time = 0;
    for (int i = 0; i < 50; ++i) {
      const std::uint64_t enabled = 1 + random() % 4'000'000;
      const std::uint64_t running = i < 49 && random() % 3 == 0 ? 0 : 1 + random() % enabled;
      total += scaler.Advance(enabled, running, 4).Apply(3 * running);
      time += enabled;
    }
    ASSERT_EQ(total, 3 * time);
  }
}

}  // namespace
}  // namespace pmu
