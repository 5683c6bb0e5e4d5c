#include "pmu/base/watchdog.h"

#include <gtest/gtest.h>

#include <thread>

#include "pmu/perf/kernel.h"

namespace pmu {
namespace {

constexpr std::chrono::milliseconds kLimit(500);

TEST(Watchdog, WorkIsStuckUntilItsOwnThreadMakesProgressOrEndsIt) {
  {
    const WatchedWork work("Waiting");
    std::this_thread::sleep_for(kLimit * 1.1);
    std::thread(NoteProgress).join();
    EXPECT_EQ(WatchedWork::FindStuck(kLimit), "Waiting");
    RealKernel().Close(-1);
    EXPECT_EQ(WatchedWork::FindStuck(kLimit), "");
    EXPECT_EQ(WatchedWork::FindStuck({}), "Waiting");
  }
  EXPECT_EQ(WatchedWork::FindStuck({}), "");
}

}  // namespace
}  // namespace pmu
