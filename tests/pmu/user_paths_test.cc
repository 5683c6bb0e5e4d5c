#include "pmu/base/user_paths.h"

#include <gtest/gtest.h>

#include <future>

#include "tests/support/process.h"

namespace pmu {
namespace {

constexpr std::chrono::seconds kSecond(1);

bool Answers(const std::string& path) {
  return RunWithTimeout(path, kSecond, [] {}).ok();
}

TEST(UserPaths, OneThatIsBlockedIsLeftAloneUntilItsCallReturns) {
  const auto may_return = std::make_shared<std::promise<void>>();
  const auto is_destroyed = std::make_shared<std::atomic<bool>>(false);
  // Like a Listener, the late result uses the path again when it is destroyed.
  const auto late =
      CallWithTimeout("/hung", kSecond, [=]() -> absl::StatusOr<std::shared_ptr<void>> {
        may_return->get_future().wait();
        return std::shared_ptr<void>(nullptr, [=](void*) {
          Answers("/hung");
          *is_destroyed = true;
        });
      });
  EXPECT_TRUE(IsUnanswered(late.status()));
  EXPECT_FALSE(Answers("/hung"));
  EXPECT_TRUE(Answers("/other"));
  may_return->set_value();
  EXPECT_TRUE(testing_support::Eventually([] { return Answers("/hung"); }));
  EXPECT_TRUE(*is_destroyed);
}

}  // namespace
}  // namespace pmu
