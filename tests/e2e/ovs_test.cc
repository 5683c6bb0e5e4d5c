#include <gmock/gmock.h>

#include <csignal>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "exporter/base/json.h"
#include "exporter/base/unix_socket.h"
#include "exporter/packets/worker_clock.h"
#include "re2/re2.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

namespace testing_support {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::Gt;
using testing::Le;

constexpr char kUdpPacket[] =
    "50540000000250540000000108004500002000000000401166cb0a0000010a00000200090009000c000000000000";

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
    Vsctl(absl::StrCat("set Open_vSwitch . other_config:pmd-cpu-mask=",
                       absl::Hex(1ULL << LastCpu() % 4), std::string(LastCpu() / 4, '0'),
                       " -- add-br br0 -- set bridge br0 datapath_type=dummy"
                       " -- add-port br0 p1 -- set interface p1 type=dummy-pmd"));
  }

  void Vsctl(const std::string& words) const {
    Run(absl::StrSplit("ovs-vsctl --no-wait " + words, ' '));
  }

  // Makes each packet take some milliseconds. A rule has room for only so many actions.
  void SlowDown() const {
    std::string lookups = "table=1,ip,actions=ct";
    std::string passes = "priority=9,ip,actions=ct";
    for (int zone = 1; zone <= 1000; ++zone) absl::StrAppend(&lookups, ",ct(zone=", zone, ")");
    for (int zone = 1; zone <= 40; ++zone) absl::StrAppend(&passes, ",ct(table=1,zone=", zone, ")");
    for (const std::string& flow : {lookups, passes}) Run({"ovs-ofctl", "add-flow", "br0", flow});
    // Until its revalidator has run, the switch would go on with the quick flow that it has cached.
    Appctl({"revalidator/purge"});
  }

  // Offers so many packets at a time, with this pause, for two seconds. Returns how many that was.
  double Offer(std::size_t packets, double pause_seconds) const {
    const pmu::UniqueFd socket = exporter::ConnectTo(Socket(), SOCK_STREAM).value();
    Arguments words = {"p1"};
    words.resize(1 + packets, kUdpPacket);
    const std::string request =
        exporter::Json({{"id", 1}, {"method", "netdev-dummy/receive"}, {"params", words}}).dump();
    double offered = 0;
    for (const auto end = exporter::In(std::chrono::seconds(2)); exporter::In({}) < end;) {
      if (packets > 0 && exporter::SendAll(socket.get(), request, end))
        offered += static_cast<double>(packets);
      ::usleep(static_cast<useconds_t>(pause_seconds * 1e6));
      for (std::array<char, 4096> reply{};
           ::recv(socket.get(), reply.data(), reply.size(), MSG_DONTWAIT) > 0;) {
      }
    }
    return offered;
  }

  double CpuSecondsOfWorker() const {
    for (const exporter::WorkerThread& thread : exporter::ReadWorkerThreads({}, switch_->pid())) {
      if (thread.name.starts_with("pmd-c"))
        return std::stod(pmu::ReadValue(thread.folder + "/schedstat")) / 1e9;
    }
    return NAN;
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
    command.resize(2 + packets, kUdpPacket);
    Appctl(command);
    ASSERT_TRUE(Eventually([&] { return Shown().packets >= wanted; }));
  }

  std::string Appctl(Arguments command) const {
    command.insert(command.begin(), {"ovs-appctl", "-t", Socket()});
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
  std::string Socket() const {
    return dir_ / absl::StrCat("ovs-vswitchd.", switch_->pid(), ".ctl");
  }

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
    // Open vSwitch's own figure lacks one for each empty poll that happens while it adds them up.
    EXPECT_NEAR(gain("polls_total"), 320, 16);
    EXPECT_NEAR(last.Value(scope + "packets_per_poll"), 320 / gain("polls_total"), 1e-9);
    const double on_cpu = 1 - gain("wait_ticks_total") / gain("loop_ticks_total");
    EXPECT_NEAR(gain("work_ticks_total") / work, on_cpu, 0.03);
    EXPECT_NEAR(last.Value(scope + "work_ticks_per_packet"), gain("work_ticks_total") / 320, 1);
    EXPECT_THAT(gain("loop_ticks_total"), AllOf(Ge(0.9 * (before_last.loop - after_first.loop)),
                                                Le(1.1 * (after_last.loop - before_first.loop))));
    EXPECT_FALSE(last.Has(scope + "drop_ratio"));
  }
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
  EXPECT_EQ(before.Status("cores", "worker-load"), "ok");
  EXPECT_EQ(before.Value("pmu_cpu_packets_total"), 320);
  EXPECT_EQ(daemon.PerfDescriptors(), 0);
  daemon.AwaitLog("does not count drops");

  ovs.Kill();
  EXPECT_FALSE(daemon.AwaitStatus("cores", "worker-load", "no_match").Has("pmu_cpu_load_ratio"));
  ovs.Start();
  const Scrape restarted = ExpectTheFiguresOfAppctl(daemon, ovs);
  restarted.ExpectNoFallSince(before);
  ovs.Appctl({"dpif-netdev/pmd-stats-clear"});
  const Scrape cleared = ExpectTheFiguresOfAppctl(daemon, ovs);
  EXPECT_EQ(cleared.Value("pmu_cpu_packets_total"), 3 * 320);
  const LabelMap cores = {{"target", "cores"}};
  EXPECT_GT(cleared.Value("pmu_exporter_gaps_total", cores),
            restarted.Value("pmu_exporter_gaps_total", cores));
}

struct Step {
  double offered = 0;  // These two are packets in a second.
  double received = 0;
  double ran = 0;  // These three are shares of the time.
  double load = 0;
  double saturated = 0;
};

// It also prints a row of the table in docs/verification.md.
Step Measure(const Daemon& daemon, const OpenVswitch& ovs, std::size_t packets, double pause) {
  const double ran_before = ovs.CpuSecondsOfWorker();
  const Scrape first = daemon.Metrics();
  const double offered = ovs.Offer(packets, pause);
  const Scrape last = daemon.Metrics();
  const double ran = ovs.CpuSecondsOfWorker() - ran_before;
  const auto gain = [&](const std::string& name) {
    return last.Value("pmu_cpu_" + name + "_total") - first.Value("pmu_cpu_" + name + "_total");
  };
  const double seconds = gain("enabled_seconds");
  const Step step{offered / seconds, gain("packets") / seconds, ran / seconds,
                  last.Value("pmu_cpu_load_ratio"), gain("saturated_seconds") / seconds};
  std::cout << absl::StrFormat(
      "offered %5.0f, received %5.0f, ran %5.1f%%, load %5.1f%%, batch %.2f, at its limit "
      "%3.0f%%\n",
      step.offered, step.received, 100 * step.ran, 100 * step.load, gain("packets") / gain("polls"),
      100 * step.saturated);
  EXPECT_EQ(last.Status("t", "worker-load"), "ok");
  EXPECT_LE(step.load, step.ran + 0.03);
  return step;
}

class OpenVswitchSleep : public testing::TestWithParam<int> {};

TEST_P(OpenVswitchSleep, HasALoadThatFollowsTheTrafficFromIdleToLoss) {
  OpenVswitch ovs;
  // The setting was renamed in 3.2.
  ovs.Vsctl(absl::StrCat("set Open_vSwitch . other_config:pmd-maxsleep=", GetParam(),
                         " other_config:pmd-sleep-max=", GetParam()));
  ovs.Start();
  Daemon daemon;
  daemon.Start(absl::StrCat(kEager, "window: 0s\ntargets: {t: {cpus: ", LastCpu(),
                            ", bundles: worker-load, sample_interval: 50ms, ", ovs.Source(), "}}"));
  daemon.AwaitSeries("pmu_cpu_load_ratio");
  EXPECT_EQ(Measure(daemon, ovs, 0, 0.1).load, 0);
  // A sleeping worker finds a packet whenever it wakes, and Open vSwitch then calls it fully busy.
  const Step trickle = Measure(daemon, ovs, 90, 0.02);
  EXPECT_THAT(trickle.load, AllOf(Gt(0), Le(0.25)));

  ovs.SlowDown();
  const auto start = exporter::In({});
  ovs.Receive(100);
  const double cost = std::chrono::duration<double>(exporter::In({}) - start).count() / 100;
  const Step light = Measure(daemon, ovs, 1, 8 * cost);
  const Step half = Measure(daemon, ovs, 1, 2 * cost);
  const Step flooded = Measure(daemon, ovs, 90, 0.02);
  EXPECT_LT(light.load, half.load);
  EXPECT_LT(light.saturated, 0.2);
  EXPECT_LT(flooded.received, flooded.offered / 2);
  EXPECT_GT(flooded.load, 0.85 * flooded.ran);
  EXPECT_GT(flooded.saturated, 0.6);
}

INSTANTIATE_TEST_SUITE_P(Microseconds, OpenVswitchSleep, testing::Values(0, 200));

}  // namespace
}  // namespace testing_support
