#include "exporter/http/passwords.h"

#include <gmock/gmock.h>

#include "absl/strings/escaping.h"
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
  // In the second round the right passwords are known, and bcrypt no longer decides.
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

TEST(Passwords, RunBcryptNoMoreOnceTheRightOneWasSeen) {
  int runs = 0;
  Passwords passwords([&](const std::string& password, const std::string& hash) {
    ++runs;
    return "of " + password == hash;
  });
  passwords.SetHashes({{"ann", "of right"}});
  for (const char* pair : {"ann:stale", "ann:stale", "eve:x", "ann:right", "ann:1", "ann:right"})
    Admits(passwords, pair);
  EXPECT_EQ(runs, 2);
  passwords.SetHashes({{"ann", "of new"}});
  EXPECT_FALSE(Admits(passwords, "ann:right"));
  EXPECT_TRUE(Admits(passwords, "ann:new"));
}

}  // namespace
}  // namespace exporter
