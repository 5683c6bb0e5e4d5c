// Nothing that is stuck holds up scrapes or the exit, and the health check tells the truth.

#include <gmock/gmock.h>

#include <csignal>
#include <future>

#include "pmu/base/files.h"
#include "tests/support/daemon.h"
#include "tests/support/fake_host.h"
#include "tests/support/hung_mount.h"
#include "tests/support/workload.h"

namespace testing_support {
namespace {

using absl::StrCat;
using testing::ContainsRegex;
using testing::HasSubstr;

// Unlike Daemon::Start, this returns as soon as the port is open, and reads no log.
void Launch(Daemon& daemon, const std::string& config, const std::function<void()>& prepare = {}) {
  daemon.port = FreePort();
  daemon.process.emplace(Arguments{DaemonProgram(), "--config.file=" + daemon.WriteConfig(config),
                                   StrCat("--web.listen-address=127.0.0.1:", daemon.port),
                                   "--control.socket=" + daemon.dir / "control.sock"},
                         prepare);
  ASSERT_TRUE(Eventually([&] { return Get(daemon.port, "/-/healthy").status == 200; }));
}

void ReplaceWithPipe(const std::string& path) {
  ASSERT_EQ(::mkfifo((path + ".new").c_str(), 0644), 0);
  std::filesystem::rename(path + ".new", path);
}

class StalledLog : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS_ROOT();
    std::array<int, 2> ends{};
    ASSERT_EQ(::pipe2(ends.data(), O_CLOEXEC), 0);
    reader = pmu::UniqueFd(ends[0]);
    const pmu::UniqueFd writer(ends[1]);
    // The message of this target's status lists its globs, so each line in the log has 100 KB.
    std::string config = "min_interval: 0s\ntargets: {t: {bundles: page-faults, cgroups: [";
    for (int i = 0; i < 100; ++i) config += std::string(1000, 'x') + ",";
    Launch(daemon, config + "]}}", [&] { ::dup2(writer.get(), STDERR_FILENO); });
    ASSERT_TRUE(Eventually([&] { return daemon.Command({"show", "active-bundle"}).status == 0; }));
    EXPECT_EQ(Dropped(), 0);
    for (int i = 0; i < 100 && Dropped() == 0; ++i)
      ASSERT_EQ(daemon.Command({i % 2 == 0 ? "stop" : "start"}).status, 0);
    ASSERT_GT(Dropped(), 0);
  }

  double Dropped() const { return daemon.Metrics().Value("pmu_exporter_log_lines_dropped_total"); }

  pmu::UniqueFd reader;
  Daemon daemon;
};

TEST_F(StalledLog, HoldsUpNeitherScrapesNorTheExit) {
  EXPECT_EQ(Get(daemon.port, "/-/healthy").status, 200);
  daemon.Stop();
  EXPECT_FALSE(std::filesystem::exists(daemon.dir / "control.sock"));
}

TEST_F(StalledLog, ResumesWithWholeLinesWhenItsReaderDoes) {
  auto log = std::async([&] { return pmu::ReadToEnd(reader.get(), 1 << 26).value(); });
  EXPECT_TRUE(Eventually([&] {
    const double before = Dropped();
    return daemon.Command({"reload"}).status == 0 && Dropped() == before;
  }));
  daemon.Stop();
  const std::string text = log.get();
  EXPECT_THAT(text, HasSubstr("msg=reloaded"));
  for (std::size_t at = text.find("ts=2", 1); at != std::string::npos;
       at = text.find("ts=2", at + 1))
    ASSERT_EQ(text[at - 1], '\n');
}

// The event tables are read after the port is opened. Here one of them does not answer.
class SlowStart : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS_ROOT();
    mount.emplace();
    daemon.dir.Write("tables/mapfile.csv", ".*,V1,cpu/events.json,core\n");
    std::filesystem::create_directory(daemon.dir / "tables/cpu");
    std::filesystem::create_symlink(mount->dir / "events", daemon.dir / "tables/cpu/events.json");
    Launch(daemon, "event_tables: tables\ntargets: {t: {cpus: 0, bundles: page-faults}}");
    scrape = Connect(daemon.port);
    const std::string request = "GET /metrics HTTP/1.0\r\n\r\n";
    ASSERT_EQ(::write(scrape.get(), request.data(), request.size()), request.size());
    ASSERT_EQ(Get(daemon.port, "/-/ready").status, 503);
  }
  void TearDown() override { daemon.process.reset(); }

  std::optional<HungMount> mount;
  Daemon daemon;
  pmu::UniqueFd scrape;
};

TEST_F(SlowStart, ThatFailsWhileAScrapeWaitsSaysWhyAndExits) {
  EXPECT_EQ(daemon.process->WaitFor(60), 1);
  EXPECT_THAT(daemon.log(), ContainsRegex("level=error.*events.json.*did not answer within 5 s"));
}

TEST_F(SlowStart, IsEndedBySigterm) {
  daemon.process->Signal(SIGTERM);
  EXPECT_EQ(daemon.process->WaitFor(60), 0);
}

TEST(HungPaths, CostOnlyTheirOwnTargetsWhichRecover) {
  SKIP_UNLESS_ROOT();
  HungMount mount;
  Daemon daemon;
  ReplaceWithPipe(daemon.dir / "pipe.pid");
  daemon.Start(
      StrCat(kEager, "probe_socket: ", mount.dir / "probe.sock", "\ntargets:\n",
             "  pid: {threads: {pidfile: ", mount.dir / "app.pid", "}, bundles: page-faults}\n",
             "  pipe: {threads: {pidfile: pipe.pid}, bundles: page-faults}\n",
             "  regions: {regions: {process: none}, bundles: page-faults}\n",
             "  dpdk: {cpus: 0, bundles: scheduler, packets: {dpdk: {socket: ", mount.dir / "d",
             "}}}\n",
             "  vpp: {cpus: 0, bundles: scheduler, packets: {vpp: {socket: ", mount.dir / "v",
             "}}}\n", "  sound: {threads: {thread: beside-hung}, bundles: page-faults}\n"),
      {}, {"--control.socket", mount.dir / "control.sock"});
  for (const char* subject :
       {"target=pid ", "down. target=dpdk ", "down. target=vpp ", "no control socket"})
    daemon.AwaitLog(StrCat(subject, ".*did not answer within 1 s"));
  EXPECT_THAT(Get(daemon.port, "/api/v1/status").body,
              ContainsRegex("listen for probes at [^:]*: its file system did not answer"));
  daemon.AwaitLog("target=pipe .*not a regular file");

  const Worker latecomer("beside-hung");
  EXPECT_EQ(daemon.AwaitStatus("sound", "page-faults", "ok").Status("dpdk", "scheduler"), "ok");
  EXPECT_EQ(Get(daemon.port, "/-/healthy").status, 200);
  // One blocked thread for each path, however often discovery has come by.
  const std::string threads =
      RunToEnd({"sh", "-c",
                StrCat("cat /proc/", daemon.process->pid(), "/task/*/comm | grep -c pmu-file")})
          .out;
  EXPECT_THAT(std::stoi(threads), testing::AnyOf(5, 6));

  mount.Unmount();
  const Process idle({"sleep", "1000"});  // Work from before it is found would make it partial.
  mount.dir.Write("app.pid", StrCat(idle.pid()));
  daemon.AwaitStatus("pid", "page-faults", "ok");
  EXPECT_TRUE(Eventually([&] { return std::filesystem::exists(mount.dir / "probe.sock"); }));
}

TEST(HungPaths, FailAReloadAndLeaveTheNextOneFree) {
  SKIP_UNLESS_ROOT();
  const HungMount mount;
  Daemon daemon;
  const std::string config = "targets: {t: {cpus: 0, bundles: page-faults}}";
  daemon.Start(config);
  const std::string path =
      daemon.dir.Write("exporter.yaml", StrCat("bundle_dirs: ", mount.dir.path(), "\n", config));
  EXPECT_THAT(daemon.Command({"reload"}).err,
              ContainsRegex("exporter.yaml:1:14: .*did not answer"));
  ReplaceWithPipe(path);
  EXPECT_THAT(daemon.Command({"reload"}).err,
              ContainsRegex("exporter.yaml:1:1: .*not a regular file"));
  std::filesystem::remove(path);
  ReplaceWithPipe(daemon.dir.Write("tables/mapfile.csv", ""));
  daemon.WriteConfig("event_tables: tables\n" + config);
  EXPECT_THAT(daemon.Command({"reload"}).err,
              ContainsRegex("mapfile.csv:1:1: .*not a regular file"));
  ReplaceWithPipe(daemon.dir / "bundles/pipe.yaml");
  daemon.WriteConfig(config);
  EXPECT_EQ(daemon.Command({"reload"}).status, 0);
}

TEST(Pipes, WithAWriterAreReadAsAConfiguration) {
  const TempDir dir;
  const std::string file = dir.Write("e.yaml", "targets: {piped: {cpus: 0, bundles: scheduler}}");
  const std::string check = BuiltProgram("pmu_exporter") + " check --config.file ";
  ReplaceWithPipe(dir / "pipe");
  // The first writer is slower than a named pipe's may be.
  for (const std::string& command :
       {StrCat(check, "<(sleep 3; cat ", file, ")"),
        StrCat("cat ", file, " | ", check, "/dev/stdin"),
        StrCat("cat ", file, " >", dir / "pipe", " & ", check, dir / "pipe")}) {
    EXPECT_THAT(RunToEnd({"bash", "-c", command}).out, HasSubstr("scheduler on piped")) << command;
  }
}

TEST(Health, FailsWhileDiscoveryIsStuckAndScrapesAndSigtermStillWork) {
  const FakeHost host("no-pmu");
  const std::string online = host.dir / "sys/devices/system/cpu/online";
  Daemon daemon;
  daemon.Start(StrCat(kEager, "targets: {t: {cpus: 0, bundles: scheduler}}"), {},
               {"--path.sysfs", host.roots().sys});
  EXPECT_EQ(Get(daemon.port, "/-/healthy").status, 200);
  ReplaceWithPipe(online);
  Reply health;
  EXPECT_TRUE(
      Eventually([&] { return (health = Get(daemon.port, "/-/healthy")).status == 503; }, 60));
  EXPECT_THAT(health.body, HasSubstr("Stuck for over 10 s: discovery."));
  EXPECT_EQ(Get(daemon.port, "/metrics").status, 200);
  daemon.Stop();
}

TEST(Health, FailsWhileAScrapeIsStuckAndTurnsAwayFurtherOnesUntilItGoesOn) {
  const FakeHost host("no-pmu");
  const std::string counts = host.dir.Write("proc/net/dev", "");
  Daemon daemon;
  daemon.Start(
      "min_interval: 0s\ntargets: {t: {cpus: 0, bundles: scheduler, packets: {interfaces: lo}}}",
      {}, {"--path.procfs", host.roots().proc});
  ReplaceWithPipe(counts);
  auto stuck = std::async([&] { return Get(daemon.port, "/metrics").status; });
  EXPECT_TRUE(Eventually([&] { return Get(daemon.port, "/-/healthy").status == 503; }));
  const Reply turned_away = Get(daemon.port, "/metrics");
  EXPECT_EQ(turned_away.status, 503);
  EXPECT_THAT(turned_away.body, HasSubstr("a scrape"));
  {
    const pmu::UniqueFd writer(::open(counts.c_str(), O_RDWR));
    std::filesystem::remove(counts);
  }
  EXPECT_EQ(stuck.get(), 200);
  EXPECT_TRUE(Eventually([&] { return Get(daemon.port, "/-/healthy").status == 200; }));
}

}  // namespace
}  // namespace testing_support
