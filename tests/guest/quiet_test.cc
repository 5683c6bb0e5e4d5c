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
  // The kernel makes a call of its own now and then.
  EXPECT_NEAR(busy.InterruptsPerScrape(daemon.port, 100), 2.025, 0.03);
  EXPECT_LE(busy.InterruptsDuring([] { ::sleep(2); }), 2);
  daemon.WriteConfig(config + ", exclude_cpus: 1}}");
  ASSERT_TRUE(daemon.Reload());
  EXPECT_LE(busy.InterruptsPerScrape(daemon.port, 100), 0.02);
}

}  // namespace
}  // namespace testing_support
