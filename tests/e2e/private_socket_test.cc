#include <gmock/gmock.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <csignal>

#include "exporter/base/unix_socket.h"
#include "re2/re2.h"
#include "tests/support/daemon.h"

namespace testing_support {
namespace {

using testing::HasSubstr;

// Daemons and commands without --control.socket, which have a /run and a /tmp of the test's.
class PrivateSocket : public testing::Test {
 protected:
  static constexpr uid_t kUser = 65534;
  static constexpr uid_t kStranger = 65533;

  void SetUp() override {
    SKIP_UNLESS_ROOT();
    ::chmod(tmp.path().c_str(), 01777);
    run.Write("exporter.yaml",
              "discovery_interval: 50ms\ntargets: {t: {cpus: 0, bundles: scheduler}}");
  }

  std::function<void()> As(uid_t user) const {
    return [this, user] {
      if (::unshare(CLONE_NEWNS) != 0 || ::mount("", "/", "", MS_REC | MS_PRIVATE, nullptr) != 0 ||
          ::mount(run.path().c_str(), "/run", "", MS_BIND, nullptr) != 0 ||
          ::mount(tmp.path().c_str(), "/tmp", "", MS_BIND, nullptr) != 0 || ::setuid(user) != 0)
        ::_exit(99);
    };
  }

  std::unique_ptr<Process> StartAs(uid_t user, Arguments more = {}) const {
    more.insert(more.begin(), {DaemonProgram(), "--web.listen-address=127.0.0.1:0",
                               "--config.file=/run/exporter.yaml"});
    auto daemon = std::make_unique<Process>(more, As(user));
    EXPECT_TRUE(Eventually([&] { return RE2::PartialMatch(daemon->err(), "msg=listening"); }))
        << daemon->err();
    return daemon;
  }

  static std::string SocketNameOf(const Process& daemon) {
    std::string name;
    EXPECT_TRUE(RE2::PartialMatch(daemon.err(), R"(path=/tmp/(\S+))", &name)) << daemon.err();
    return name;
  }

  int ReloadAs(uid_t user) const { return RunExporter({"reload"}, As(user)).status; }

  const TempDir run;
  const TempDir tmp;
};

TEST_F(PrivateSocket, IsFoundByItsUserAloneAndGoesWithTheDaemon) {
  const auto daemon = StartAs(kUser);
  const std::string path = "/tmp/" + SocketNameOf(*daemon);
  EXPECT_THAT(RunExporter({"show", "active-bundle"}, As(kUser)).out, HasSubstr("scheduler"));
  EXPECT_EQ(ReloadAs(kUser), 0);
  EXPECT_EQ(ReloadAs(kStranger), 1);
  EXPECT_EQ(ReloadAs(0), 1);
  EXPECT_THAT(RunExporter({"reload", "--control.socket", path}, As(kStranger)).err,
              HasSubstr("Permission denied"));
  EXPECT_EQ(RunExporter({"reload", "--control.socket", path}, As(0)).status, 0);
  daemon->Signal(SIGTERM);
  EXPECT_EQ(daemon->Wait(), 0);
  EXPECT_TRUE(std::filesystem::is_empty(tmp.path()));
}

TEST_F(PrivateSocket, ReplacesAStaleOneButNotALiveOne) {
  const std::string stale = SocketNameOf(*StartAs(kUser));
  const auto daemon = StartAs(kUser);
  EXPECT_FALSE(std::filesystem::exists(tmp / stale));
  EXPECT_THAT(StartAs(kUser)->err(), HasSubstr("another daemon of this user"));
  EXPECT_EQ(ReloadAs(kUser), 0);
}

TEST_F(PrivateSocket, ComesBackUnderANewNameIfAnotherUserHasTheOldOne) {
  const auto daemon = StartAs(kUser);
  const auto others = exporter::Listener::Open(tmp / "other", SOCK_STREAM, 0777).value();
  std::filesystem::rename(tmp / "other", tmp / SocketNameOf(*daemon));
  EXPECT_TRUE(Eventually([&] { return ReloadAs(kUser) == 0; }));
  EXPECT_FALSE(others->Accept());
}

TEST_F(PrivateSocket, IsUsedBesideAnotherUsersDefaultOne) {
  const auto of_root = StartAs(0);
  EXPECT_TRUE(std::filesystem::is_socket(run / "pmu_exporter/control.sock"));
  EXPECT_THAT(StartAs(0)->err(), HasSubstr("no control socket"));
  EXPECT_EQ(ReloadAs(kUser), 1);
  const auto of_user = StartAs(kUser);
  EXPECT_EQ(ReloadAs(kUser), 0);
  EXPECT_EQ(ReloadAs(0), 0);
}

TEST_F(PrivateSocket, IsNotUsedInPlaceOfAPathThatIsGiven) {
  const std::string flag = "--control.socket=/run/pmu_exporter/control.sock";
  EXPECT_THAT(StartAs(kUser, {flag})->err(), HasSubstr("no control socket"));
  StartAs(kUser, {"--control.socket", ""});
  EXPECT_TRUE(std::filesystem::is_empty(tmp.path()));
  const auto daemon = StartAs(kUser);
  EXPECT_EQ(RunExporter({"reload", flag}, As(kUser)).status, 1);
}

}  // namespace
}  // namespace testing_support
