#include "exporter/series/breakdown.h"

#include <gmock/gmock.h>

#include <random>

#include "exporter/series/uncounted_time.h"

namespace exporter {
namespace {

using std::chrono::seconds;
using testing::ElementsAre;
using testing::Pair;

constexpr std::uint64_t kSecond = 1'000'000'000;

std::map<std::string, std::uint64_t> Shown(Breakdown& breakdown) {
  std::map<std::string, std::uint64_t> shown;
  for (const auto& [name, part] : breakdown.parts()) {
    if (part.is_shown) shown[name] = part.total;
  }
  return shown;
}

void Read(Breakdown& breakdown, int second, const std::map<std::string, std::uint64_t>& gains) {
  breakdown.Add(kOtherCulprits, 0, /*is_fixed=*/true);
  for (const auto& [name, gain] : gains) breakdown.Add(name, gain, /*is_fixed=*/false);
  breakdown.EndReading(seconds(second), seconds(10));
}

TEST(Breakdown, ShowsTheLargestCulpritsAndAddsTheRestToOther) {
  Breakdown breakdown(2);
  Read(breakdown, 1, {{"a", 1}, {"b", 50}, {"c", 20}, {"d", 3}});
  EXPECT_THAT(Shown(breakdown), ElementsAre(Pair("b", 50), Pair("c", 20), Pair("other", 4)));
}

TEST(Breakdown, GivesANewHogThePlaceOfAnOldCulpritAtItsFirstReading) {
  Breakdown breakdown(1);
  for (int second = 0; second < 100; ++second) Read(breakdown, second, {{"old", kSecond / 100}});
  Read(breakdown, 100, {{"old", kSecond / 100}, {"hog", kSecond / 2}});
  EXPECT_THAT(Shown(breakdown),
              ElementsAre(Pair("hog", kSecond / 2), Pair("other", kSecond / 100)));
}

TEST(Breakdown, LetsNoTrifleReplaceAnother) {
  Breakdown breakdown(1);
  for (int second = 0; second < 100; ++second)
    Read(breakdown, 10 * second, {{std::to_string(second), 1000}});
  EXPECT_THAT(Shown(breakdown), ElementsAre(Pair("0", 1000), Pair("other", 99'000)));
  EXPECT_LT(breakdown.parts().size(), 5);
}

TEST(Breakdown, StaysBoundedNeverFallsAndAddsUpWhateverComes) {
  std::mt19937 random(31);
  Breakdown breakdown(5);
  std::map<std::string, std::uint64_t> last;
  for (int second = 0; second < 3000; ++second) {
    std::map<std::string, std::uint64_t> gains;
    std::uint64_t gained = 0;
    for (int i = 0; i < 4; ++i) {
      const std::uint64_t gain = kSecond >> (random() % 20);
      gains[std::to_string(second / 10 + random() % 12)] += gain;
      gained += gain;
    }
    for (const auto& [name, part] : breakdown.parts()) last[name] = part.total;
    std::erase_if(last, [&](const auto& one) { return !breakdown.parts().contains(one.first); });
    Read(breakdown, second, gains);
    std::uint64_t shown_gain = 0;
    for (const auto& [name, total] : Shown(breakdown)) {
      ASSERT_GE(total, last[name]);
      shown_gain += total - last[name];
    }
    ASSERT_EQ(shown_gain, gained);
    ASSERT_LE(Shown(breakdown).size(), 6);
    ASSERT_LT(breakdown.parts().size(), 100);
  }
}

TEST(UncountedTime, IsAFlawOnlyWhileItIsALargePartOfTheRecentTime) {
  const Reason why(Cause::kMissedSwitch, "missed");
  for (const auto& [uncounted, counted, is_flaw] :
       {std::tuple{kSecond / 20, std::uint64_t{0}, false},
        {kSecond, 25 * kSecond, false},
        {kSecond, 15 * kSecond, true}}) {
    UncountedTime time;
    time.EndReading(seconds(0), seconds(60));
    time.Add(uncounted, why);
    time.AddCounted(counted);
    time.EndReading(seconds(60), seconds(60));
    EXPECT_EQ(time.Flaws().empty(), !is_flaw);
    time.EndReading(seconds(120), seconds(60));
    EXPECT_TRUE(time.Flaws().empty());
    EXPECT_EQ(time.total(), uncounted);
  }
}

}  // namespace
}  // namespace exporter
