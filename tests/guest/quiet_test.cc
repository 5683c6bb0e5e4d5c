#include <gmock/gmock.h>

#include "tests/support/interrupts.h"

namespace testing_support {
namespace {

TEST(Quiet, AScrapeInterruptsOnceForEachGroupAndNothingElseDoes) {
  BusyCpu busy;
  const std::string config =
      "min_interval: 0s\ndiscovery_interval: 20ms\ntargets: {host: {cpus: all, bundles: "
      "[inst-and-clock, core-power, scheduler, page-faults]";
  Daemon daemon;
  daemon.Start(config + "}}", BusyCpu::KeepAway);
  EXPECT_EQ(busy.InterruptsPerScrape(daemon.port, 20), 2);
  EXPECT_EQ(busy.InterruptsDuring([] { ::sleep(2); }), 0);
  daemon.WriteConfig(config + ", exclude_cpus: 1}}");
  ASSERT_TRUE(daemon.Reload());
  EXPECT_EQ(busy.InterruptsPerScrape(daemon.port, 20), 0);
}

}  // namespace
}  // namespace testing_support
