#include <gmock/gmock.h>

#include <csignal>

#include "absl/strings/str_cat.h"
#include "re2/re2.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

namespace testing_support {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::Le;

// A real Open vSwitch with one polling thread. Its dummy datapath needs no module and no NIC.
class OpenVswitch {
 public:
  struct Counts {
    double packets = 0;
    double work = 0;
    double loop = 0;
  };

  OpenVswitch() {
    Run({"ovsdb-tool", "create", dir_ / "conf.db", "/usr/share/openvswitch/vswitch.ovsschema"});
    database_.emplace(Arguments{"ovsdb-server", "--remote=punix:db.sock", dir_ / "conf.db"},
                      InFolder());
    Run({"ovs-vsctl", "--retry", "--timeout=20", "--no-wait", "init"});
    Run({"ovs-vsctl",
         "--no-wait",
         "set",
         "Open_vSwitch",
         ".",
         absl::StrCat("other_config:pmd-cpu-mask=", absl::Hex(1ULL << LastCpu() % 4),
                      std::string(LastCpu() / 4, '0')),
         "--",
         "add-br",
         "br0",
         "--",
         "set",
         "bridge",
         "br0",
         "datapath_type=dummy",
         "--",
         "add-port",
         "br0",
         "p1",
         "--",
         "set",
         "interface",
         "p1",
         "type=dummy-pmd"});
  }

  void Start() {
    switch_.emplace(Arguments{"ovs-vswitchd", "--enable-dummy=override", "--disable-system",
                              "--disable-system-route"},
                    InFolder());
    ASSERT_TRUE(Eventually([&] { return Shown().loop > 0; })) << switch_->err();
  }

  // It leaves its socket behind.
  void Kill() {
    switch_->Signal(SIGKILL);
    switch_->Wait();
  }

  // Returns once they have been handled. The port's queue holds 100.
  void Receive(int packets) {
    const double wanted = Shown().packets + packets;
    Arguments command = {"netdev-dummy/receive", "p1"};
    command.resize(2 + packets,
                   "eth(src=50:54:00:00:00:01,dst=50:54:00:00:00:02),eth_type(0x1234)");
    Appctl(command);
    ASSERT_TRUE(Eventually([&] { return Shown().packets == wanted; }));
  }

  std::string Appctl(Arguments command) const {
    command.insert(command.begin(), {"ovs-appctl", "-t",
                                     dir_ / absl::StrCat("ovs-vswitchd.", switch_->pid(), ".ctl")});
    return RunToEnd(command).out;
  }

  Counts Shown() const {
    Counts counts;
    double idle = 0;
    RE2::PartialMatch(
        Appctl({"dpif-netdev/pmd-stats-show"}),
        R"((?s)packets received: (\d+).*?idle cycles: (\d+).*?processing cycles: (\d+))",
        &counts.packets, &idle, &counts.work);
    counts.loop = idle + counts.work;
    return counts;
  }

  std::string Source() const {
    return "packets: {ovs: {socket: '" + dir_.path() + "/ovs-vswitchd.*.ctl'}}";
  }

 private:
  std::function<void()> InFolder() const {
    return [this] {
      for (const char* name : {"OVS_RUNDIR", "OVS_DBDIR", "OVS_LOGDIR"})
        ::setenv(name, dir_.path().c_str(), 1);
    };
  }

  void Run(const Arguments& command) const {
    const Finished run = RunToEnd(command, InFolder());
    if (run.status != 0) throw std::runtime_error(command[0] + ": " + run.err);
  }

  TempDir dir_;
  std::optional<Process> database_;
  std::optional<Process> switch_;
};

// Holds two scrapes against what ovs-appctl shows just before and just after each. Returns the
// last.
Scrape ExpectTheFiguresOfAppctl(const Daemon& daemon, OpenVswitch& ovs) {
  daemon.Await([](const Scrape& s) {
    return s.Has("pmu_cpu_load_ratio") && s.Has("pmu_thread_load_ratio");
  });
  const OpenVswitch::Counts before_first = ovs.Shown();
  const Scrape first = daemon.Metrics();
  const OpenVswitch::Counts after_first = ovs.Shown();
  for (int burst = 0; burst < 5; ++burst) ovs.Receive(64);
  ::usleep(500'000);
  const OpenVswitch::Counts before_last = ovs.Shown();
  Scrape last = daemon.Metrics();
  const OpenVswitch::Counts after_last = ovs.Shown();
  const double work = before_last.work - after_first.work;
  for (const std::string scope : {"pmu_cpu_", "pmu_thread_"}) {
    // After a restart, the series of the thread that has ended may still be there.
    const auto gain = [&](const char* name) {
      return last.Sum(scope + name) - first.Sum(scope + name);
    };
    EXPECT_EQ(gain("packets_total"), 320);
    EXPECT_EQ(gain("work_ticks_total"), work);
    EXPECT_DOUBLE_EQ(last.Value(scope + "work_ticks_per_packet"), work / 320);
    EXPECT_THAT(last.Value(scope + "load_ratio"),
                AllOf(Ge(work / (after_last.loop - before_first.loop)),
                      Le(work / (before_last.loop - after_first.loop))));
    EXPECT_FALSE(last.Has(scope + "drop_ratio"));
  }
  EXPECT_EQ(last.Status("cores", "worker-load"), "ok");
  return last;
}

TEST(OpenVswitch, GivesTheLoadAndPacketsOfItsOwnToolAcrossARestartAndAClear) {
  OpenVswitch ovs;
  ovs.Start();
  ovs.Receive(7);
  Daemon daemon;
  daemon.Start(absl::StrCat(
      kEager, "window: 0s\ntargets:\n  cores: {cpus: ", LastCpu(), ", bundles: worker-load, ",
      ovs.Source(),
      "}\n  threads: {threads: {process: ovs-vswitchd, thread: 'pmd-c.*'}, bundles: worker-load, ",
      ovs.Source(), "}"));
  const Scrape before = ExpectTheFiguresOfAppctl(daemon, ovs);
  EXPECT_EQ(before.Value("pmu_cpu_packets_total"), 320);
  EXPECT_EQ(daemon.PerfDescriptors(), 0);
  daemon.AwaitLog("does not count drops");

  ovs.Kill();
  EXPECT_FALSE(daemon.AwaitStatus("cores", "worker-load", "no_match").Has("pmu_cpu_load_ratio"));
  ovs.Start();
  ExpectTheFiguresOfAppctl(daemon, ovs).ExpectNoFallSince(before);
  ovs.Appctl({"dpif-netdev/pmd-stats-clear"});
  EXPECT_EQ(ExpectTheFiguresOfAppctl(daemon, ovs).Value("pmu_cpu_packets_total"), 3 * 320);
}

}  // namespace
}  // namespace testing_support
