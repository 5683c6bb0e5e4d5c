// Where the daemon listens, and for whom.

#include <gmock/gmock.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/support/daemon.h"
#include "tests/support/private_network.h"

namespace testing_support {
namespace {

std::string StatusAt(const std::string& address) {
  return RunToEnd({"curl", "-sg", "-o", "/dev/null", "-w", "%{http_code}",
                   absl::StrCat("http://", address, "/metrics")})
      .out;
}

// The statuses of those addresses, from a daemon with those flags.
std::vector<std::string> Statuses(Arguments flags, const std::vector<std::string>& addresses) {
  flags.insert(flags.begin(), {DaemonProgram(), "--control.socket", ""});
  const Process daemon(flags);
  EXPECT_TRUE(Eventually([&] { return absl::StrContains(daemon.err(), "msg=listening"); }))
      << daemon.err();
  std::vector<std::string> statuses(addresses.size());
  std::ranges::transform(addresses, statuses.begin(), StatusAt);
  return statuses;
}

TEST(Access, IsOnBothFamiliesOrOnEachNamedAddress) {
  SKIP_UNLESS_ROOT();
  const PrivateNetwork network;
  EXPECT_THAT(Statuses({}, {"127.0.0.1:10180", "[::1]:10180"}), testing::Each("200"));
  EXPECT_THAT(Statuses({"--web.listen-address=127.0.0.2:81", "--web.listen-address=[::1]:82",
                        "--web.listen-address=localhost:83"},
                       {"127.0.0.2:81", "[::1]:82", "127.0.0.1:83", "127.0.0.1:81", "127.0.0.1:82",
                        "127.0.0.1:10180"}),
              testing::ElementsAre("200", "200", "200", "000", "000", "000"));
  // A socket for both families shows an IPv4 client as ::ffff:127.0.0.1.
  EXPECT_THAT(Statuses({"--web.allow=127.0.0.0/8"}, {"127.0.0.1:10180", "[::1]:10180"}),
              testing::ElementsAre("200", "403"));
  EXPECT_THAT(Statuses({"--web.allow=::1"}, {"127.0.0.1:10180", "[::1]:10180"}),
              testing::ElementsAre("403", "200"));
}

TEST(Access, IsLimitedToTheAllowedNetworksButForHealthChecks) {
  Daemon closed;
  closed.Start("", {}, {"--web.allow", "10.0.0.0/8", "--web.allow=127.0.0.2"});
  for (const char* path : {"/metrics", "/", "/api/v1/status"})
    EXPECT_EQ(Get(closed.port, path).status, 403);
  EXPECT_EQ(Get(closed.port, "/-/ready").status, 200);
  Daemon open;
  open.Start("", {}, {"--web.allow", "10.0.0.0/8,127.0.0.0/8"});
  EXPECT_EQ(Get(open.port, "/metrics").status, 200);
}

TEST(Access, RefusesAnAddressThatItCannotRead) {
  for (const char* address : {"10180", "::1:10180", "127.0.0.1:70000", "127.0.0.1:1,127.0.0.1:2"}) {
    const Finished run = RunExporter({"--web.listen-address", address});
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.err, testing::HasSubstr("write it like :10180")) << address;
  }
}

}  // namespace
}  // namespace testing_support
