#include "pmu/perf/scaling.h"

#include <gtest/gtest.h>

#include <random>

namespace pmu {
namespace {

TEST(Scaling, IsExactWithoutMultiplexing) {
  EXPECT_EQ((Scale{7, 7}.Apply((1ULL << 63) + 1)), (1ULL << 63) + 1);
}

TEST(Scaling, GoesByEachGroupsOwnShare) {
  EXPECT_EQ(MultiplexScaler().Advance(100, 25).Apply(100), 400);
  EXPECT_EQ(MultiplexScaler().Advance(100, 100).Apply(100), 100);
}

TEST(Scaling, TotalNeverFallsWhenCoverageRecovers) {
  // The readings (1000, 10, 1) and (1001, 20, 11), as increases.
  MultiplexScaler scaler;
  EXPECT_EQ(scaler.Advance(10, 1).Apply(1000), 10'000);
  EXPECT_EQ(scaler.Advance(10, 10).Apply(1), 1);
}

TEST(Scaling, MakesUpForAShortWaitButNotForAGap) {
  MultiplexScaler scaler;
  scaler.Advance(0, 0);
  scaler.Advance(249'000'000, 0);
  EXPECT_FALSE(scaler.has_gap());
  EXPECT_EQ(scaler.Advance(1'000'000, 1'000'000).Apply(2), 500);
  scaler.Advance(125'000'000, 0);
  scaler.Advance(125'000'000, 0);
  EXPECT_TRUE(scaler.has_gap());
  EXPECT_EQ(scaler.Advance(10, 10).Apply(5), 5);
  EXPECT_FALSE(scaler.has_gap());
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
      total += scaler.Advance(enabled, running).Apply(3 * running);
      time += enabled;
    }
    ASSERT_EQ(total, 3 * time);
  }
}

}  // namespace
}  // namespace pmu
