#include "pmu/base/watchdog.h"

#include <gmock/gmock.h>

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
    EXPECT_THAT(WatchedWork::FindStuck(kLimit), testing::ElementsAre("Waiting"));
    RealKernel().Close(-1);
    EXPECT_THAT(WatchedWork::FindStuck(kLimit), testing::IsEmpty());
    EXPECT_THAT(WatchedWork::FindStuck({}), testing::ElementsAre("Waiting"));
  }
  EXPECT_THAT(WatchedWork::FindStuck({}), testing::IsEmpty());
}

}  // namespace
}  // namespace pmu
