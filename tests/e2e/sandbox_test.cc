#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <list>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "pmu/base/unique_fd.h"
#include "tests/support/subject.h"

// Runs tests/probe/sandboxed.c in each of its sandboxes, with the probe and without.
namespace testing_support {
namespace {

double CpuSecondsOfChildren() {
  rusage usage{};
  ::getrusage(RUSAGE_CHILDREN, &usage);
  return absl::ToDoubleSeconds(absl::DurationFromTimeval(usage.ru_utime) +
                               absl::DurationFromTimeval(usage.ru_stime));
}

class SandboxedRun {
 public:
  SandboxedRun(const Daemon& daemon, const std::string& probe, const std::string& sandbox,
               const std::string& stage, bool trusts_filters) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw std::runtime_error("no socket");
    const pmu::UniqueFd input(ends[0]);
    go_ = pmu::UniqueFd(ends[1]);
    const std::string plugin = BuiltProgram("plugin_" + probe + ".so");
    process_.emplace(Arguments{BuiltProgram("sandboxed_" + probe), sandbox, stage}, [&] {
      ::dup2(input.get(), 0);
      ::close_range(3, ~0U, CLOSE_RANGE_CLOEXEC);
      for (const auto& [resource, value] : {std::pair{RLIMIT_NOFILE, 128UL}, {RLIMIT_CORE, 0UL}}) {
        const rlimit limit{value, value};
        ::setrlimit(resource, &limit);
      }
      ::setenv("PMU_PROBE_SOCKET", (daemon.dir / "probe.sock").c_str(), 1);
      ::setenv("PLUGIN", plugin.c_str(), 1);
      ::setenv("EMPTY_FOLDER", empty_.path().c_str(), 1);
      // The wait needs futex. With an exporter that comes later, it would fall within the sandbox.
      if (stage == "counting" && daemon.process.has_value())
        ::setenv("PMU_PROBE_WAIT_MS", "20000", 1);
      if (stage == "early") ::setenv("EARLY", "1", 1);
      if (trusts_filters) ::setenv("PMU_PROBE_TRUST_SECCOMP", "1", 1);
    });
  }

  // It may have ended instead, which the comparison then shows.
  void AwaitPause(int number) {
    Eventually([&] {
      return absl::StrContains(process_->out(), absl::StrCat("pause: ", number)) ||
             process_->WaitFor(0) >= 0;
    });
  }
  void GoOn() const { ::send(go_.get(), "g", 1, MSG_NOSIGNAL); }

  // A thread that spins uses all of the seconds that the test lets pass, and the work uses none.
  std::string Outcome() {
    const double before = CpuSecondsOfChildren();
    const int status = process_->WaitFor(20);
    return absl::StrCat(process_->out(), process_->err(), "status: ", status,
                        CpuSecondsOfChildren() - before > 0.25 ? ", and it was busy" : "");
  }

 private:
  TempDir empty_;
  pmu::UniqueFd go_;
  std::optional<Process> process_;
};

// All sandboxes run side by side, since they mostly wait for the probe's thread to wake.
class Sandboxes : public testing::TestWithParam<std::string> {
 protected:
  struct Pair {
    Pair(const Daemon& daemon, const std::string& sandbox, const std::string& stage, bool trusts)
        : name(sandbox + (trusts ? ", trusted" : "")),
          with_probe(daemon, "plain_probe", sandbox, stage, trusts),
          without(daemon, "no_probe", sandbox, stage, trusts) {}

    std::string name;
    SandboxedRun with_probe;
    SandboxedRun without;
  };

  void SetUp() override { SKIP_UNLESS_ROOT(); }

  void StartAll() {
    for (const absl::string_view name : absl::StrSplit(
             RunToEnd({BuiltProgram("sandboxed_no_probe")}).out, '\n', absl::SkipEmpty())) {
      // The first registration reads a file of /proc, which strict mode forbids.
      if (name == "strict" && GetParam() == "unregistered") continue;
      sandboxes.emplace_back(name);
      pairs_.emplace_back(daemon, sandboxes.back(), GetParam(), false);
      if (absl::StartsWith(name, "refuse-"))
        pairs_.emplace_back(daemon, sandboxes.back(), GetParam(), true);
    }
    ASSERT_GT(sandboxes.size(), 25);
    AwaitPause(1);
  }

  void AwaitPause(int number) {
    for (Pair& pair : pairs_) pair.with_probe.AwaitPause(number), pair.without.AwaitPause(number);
  }

  // The probe's thread wakes each second, and here it does so in the sandbox.
  void GoOnToPause(int number) {
    for (const Pair& pair : pairs_) pair.with_probe.GoOn(), pair.without.GoOn();
    AwaitPause(number);
    ::usleep(1'100'000);
  }

  void ExpectSameOutcomes() {
    for (const Pair& pair : pairs_) pair.with_probe.GoOn(), pair.without.GoOn();
    for (Pair& pair : pairs_) {
      const std::string expected = pair.without.Outcome();
      EXPECT_THAT(expected, testing::HasSubstr("pause: 3")) << pair.name;
      EXPECT_THAT(expected, testing::Not(testing::HasSubstr(": -1"))) << pair.name;
      EXPECT_EQ(pair.with_probe.Outcome(), expected) << pair.name;
    }
  }

  Daemon daemon;
  std::vector<std::string> sandboxes;

 private:
  std::list<Pair> pairs_;
};

TEST_P(Sandboxes, ChangeNothingWhileAnExporterCountsAndReloads) {
  daemon.Start(kEager + RegionsOf("page-faults"));
  StartAll();
  if (GetParam() == "counting") {
    const Scrape scrape = daemon.Metrics();
    for (const std::string& name : sandboxes)
      EXPECT_GE(scrape.Sum("pmu_region_calls_total", {{"process", name}}), 5) << name;
  }
  GoOnToPause(2);
  daemon.WriteConfig(kEager + RegionsOf("page-faults, scheduler"));
  ASSERT_TRUE(daemon.Reload());
  GoOnToPause(3);
  ExpectSameOutcomes();
}

TEST_P(Sandboxes, ChangeNothingWhileAnExporterComesAndGoes) {
  StartAll();
  GoOnToPause(2);
  daemon.Start(kEager + RegionsOf("page-faults"));
  GoOnToPause(3);
  daemon.process.reset();
  ExpectSameOutcomes();
}

INSTANTIATE_TEST_SUITE_P(Entered, Sandboxes,
                         testing::Values("unregistered", "registered", "counting", "early"),
                         [](const auto& stage) { return stage.param; });

}  // namespace
}  // namespace testing_support
