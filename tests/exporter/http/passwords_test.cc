#include "exporter/http/passwords.h"

#include <gmock/gmock.h>

#include <thread>

#include "absl/strings/escaping.h"
#include "absl/synchronization/notification.h"
#include "tests/support/credentials.h"

namespace exporter {
namespace {

using testing_support::BcryptHash;

bool Admits(Passwords& passwords, const std::string& pair) {
  return !passwords.Refusal({.authorization = "basic " + absl::Base64Escape(pair)});
}

TEST(Passwords, AdmitOnlyAUsersOwn) {
  const std::string longest(72, 'x');
  Passwords passwords;
  passwords.SetHashes({{"ann", BcryptHash("a:ü")}, {"bob", BcryptHash(longest)}});
  // In the second round the right passwords are known.
  for (int round = 0; round < 2; ++round) {
    for (const std::string& wrong :
         {std::string("ann:a"), std::string("ann:"), std::string("ann"), std::string("bob:a:ü"),
          std::string("eve:a:ü"), std::string("ann:a:ü\0x", 10), "bob:" + longest.substr(1)})
      EXPECT_FALSE(Admits(passwords, wrong)) << wrong;
    EXPECT_TRUE(Admits(passwords, "ann:a:ü"));
    EXPECT_TRUE(Admits(passwords, "bob:" + longest + "bcrypt ignores this"));
  }
  EXPECT_EQ(passwords.Refusal({}).value_or(HttpResponse()).status, 401);
}

TEST(Passwords, RunBcryptForEachNewGuessAndOnceForTheRightOne) {
  int runs = 0;
  Passwords passwords([&](const std::string& password, const std::string& hash) {
    ++runs;
    return "of " + password == hash;
  });
  passwords.SetHashes({{"ann", "of right"}});
  for (const auto& [pair, is_right, total_runs] :
       std::vector<std::tuple<std::string, bool, int>>{{"ann:stale", false, 1},
                                                       {"ann:stale", false, 1},
                                                       {"ann:right", true, 2},
                                                       {"ann:right", true, 2},
                                                       {"ann:1", false, 3},
                                                       {"ann:2", false, 4},
                                                       {"eve:right", false, 5},
                                                       {"ann:right", true, 5}}) {
    EXPECT_EQ(Admits(passwords, pair), is_right) << pair;
    EXPECT_EQ(runs, total_runs) << pair;
  }
  passwords.SetHashes({{"ann", "of stale"}});
  EXPECT_FALSE(Admits(passwords, "ann:right"));
  EXPECT_TRUE(Admits(passwords, "ann:stale"));
}

TEST(Passwords, TellAGuesserOfTheRightOneOnlyInItsTurn) {
  absl::Notification is_checking;
  absl::Notification may_finish;
  Passwords passwords([&](const std::string& password, const std::string& /*hash*/) {
    if (password == "right") return true;
    is_checking.Notify();
    may_finish.WaitForNotification();
    return false;
  });
  passwords.SetHashes({{"ann", "hash"}});
  // A request whose connection is cut is refused at once if it would have to wait.
  const std::atomic<bool> is_cut = true;
  const auto admits = [&](const char* password, const char* address,
                          const std::shared_ptr<int>& connection) {
    return !passwords.Refusal({.client = address,
                               .authorization = "Basic " + absl::Base64Escape(password),
                               .connection = connection,
                               .is_cut = &is_cut});
  };
  const auto fresh = [] { return std::make_shared<int>(); };
  const std::shared_ptr<int> kept = fresh();
  ASSERT_TRUE(admits("ann:right", "own", fresh()));
  ASSERT_TRUE(admits("ann:right", "shared", kept));
  const std::jthread guesser([&] { admits("ann:wrong", "shared", fresh()); });
  is_checking.WaitForNotification();
  EXPECT_FALSE(admits("ann:right", "shared", fresh()));
  EXPECT_FALSE(admits("ann:right", "new", fresh()));
  EXPECT_TRUE(admits("ann:right", "own", fresh()));
  EXPECT_TRUE(admits("ann:right", "shared", kept));
  may_finish.Notify();
}

}  // namespace
}  // namespace exporter
