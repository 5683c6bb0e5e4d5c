#include <gmock/gmock.h>

#include <random>

#include "tests/support/parsers.h"
#include "tests/support/rig.h"

namespace exporter {
namespace {

// A quick stand-in for tests/fuzz/run.sh, which matters most under the sanitizers.
TEST(Parsers, SurviveSeededDamageToTheirSeeds) {
  std::mt19937 random(11);
  for (const auto& [name, parser] : testing_support::Parsers()) {
    for (int round = 0; round < 150; ++round) {
      std::string input = parser.seeds[round % parser.seeds.size()];
      for (int edit = 0; edit < round % 4; ++edit) {
        const std::size_t placement = random() % (input.size() + 1);
        input.replace(placement, random() % 3,
                      round % 2 == 0 ? input.substr(random() % (input.size() + 1), 6)
                                     : std::string(1, static_cast<char>(random())));
      }
      EXPECT_NO_THROW(parser.run(input)) << name << ": " << input;
    }
  }
}

// With a steady rate of 1,000 a second, `span` tells how far a ratio reached back.
TEST(Window, IsNeverTooShortNorMuchTooLongHoweverScrapesFall) {
  std::mt19937 random(13);
  testing_support::Rig rig("no-pmu");
  rig.AddBundle("mine", "counters: {f: faults}\nmetrics: {span: seconds, rate: f / seconds}");
  rig.Configure("min_interval: 0s\nwindow: 320ms\ntargets: {t: {cpus: 0, bundles: mine}}");
  std::vector<int> scrapes = {0};
  for (int round = 0; round < 400; ++round) {
    const int pause = 1 + static_cast<int>(random() % (round % 50 < 40 ? 15 : 700));
    const testing_support::Scrape scrape = rig.After((pause + 0.0001) / 1000 - 0.0005);
    const int now = scrapes.emplace_back(scrapes.back() + pause);
    const int base = now - static_cast<int>(std::lround(1000 * scrape.Value("pmu_cpu_span")));
    const auto ideal = std::upper_bound(scrapes.begin() + 1, scrapes.end(), now - 320) - 1;
    ASSERT_THAT(scrapes, testing::Contains(base));
    ASSERT_LE(base, *ideal);
    ASSERT_GT(base, *ideal - 320 / 16);  // Readings closer together than this are not all kept.
    ASSERT_DOUBLE_EQ(scrape.Value("pmu_cpu_rate"), 1000);
  }
}

}  // namespace
}  // namespace exporter
