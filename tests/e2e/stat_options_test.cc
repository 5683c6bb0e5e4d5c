#include <gmock/gmock.h>
#include <pty.h>
#include <sys/stat.h>

#include <csignal>

#include "exporter/base/json.h"
#include "pmu/base/files.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

// `stat -r`, `-e` and `-p`.
namespace testing_support {
namespace {

using exporter::Json;
using testing::HasSubstr;

Json BundleOf(const std::string& out, std::size_t index = 0) {
  return Json::parse(out)["targets"][0]["bundles"][index];
}

Json RowOf(const Json& bundle) { return bundle["tables"][0]["rows"][0]; }

TEST(StatRepeats, GiveTheMeanAndItsStandardError) {
  SKIP_UNLESS_ROOT();
  const TempDir dir;
  // The runs start 1, 2 and 3 programs.
  const std::string script = absl::StrCat("echo >>", dir / "runs",
                                          "; while read -r _; do /bin/true; done <", dir / "runs");
  const Finished run = RunExporter(
      {"stat", "--json", "-r", "3", "-e", "sched:sched_process_fork", "--", "sh", "-c", script},
      MountTracefs);
  const Json row = RowOf(BundleOf(run.out));
  EXPECT_EQ(row["counts"][0], 2);
  EXPECT_NEAR(row["count_spreads"][0], 1 / std::sqrt(3) / 2, 1e-9);
  EXPECT_EQ(run.err, "");
}

TEST(StatRepeats, ShowTheirProgressOnATerminalAndEndAtAnInterruption) {
  SKIP_UNLESS_ROOT();
  const TempDir dir;
  int terminal = 0;
  int side = 0;
  ASSERT_EQ(::openpty(&terminal, &side, nullptr, nullptr, nullptr), 0);
  const std::string script = absl::StrCat("echo >>", dir / "runs", "; test $(wc -l <", dir / "runs",
                                          ") -lt 3 || kill -INT 0");
  const Finished run = RunExporter({"stat", "-r", "9", "-e", "cs", "--", "sh", "-c", script}, [&] {
    ::setsid();
    ::dup2(side, 2);
    std::signal(SIGINT, SIG_DFL);
  });
  EXPECT_EQ(run.status, 130);
  EXPECT_THAT(run.out, testing::ContainsRegex("±[0-9.]+%, the mean of 2 runs"));
  ::close(side);
  std::string shown;
  for (char next = 0; ::read(terminal, &next, 1) == 1;) shown += next;
  ::close(terminal);
  EXPECT_EQ(shown, "Run 1 of 9\r\nRun 2 of 9\r\nRun 3 of 9\r\n");
}

TEST(StatEvents, AreTakenAsPerfTakesThemAndNoneIsLeftOutInSilence) {
  SKIP_UNLESS_ROOT();
  const Finished run = RunExporter(
      {"stat", "--json", "-e", "{faults,software/config=2,period=9/}", "-e", "cs:u", "--", "true"});
  const Json bundle = BundleOf(run.out);
  const Json counts = RowOf(bundle)["counts"];
  ASSERT_EQ(counts.size(), 2) << run.err;
  EXPECT_GT(counts[0], 10);
  EXPECT_EQ(counts[0], counts[1]);
  EXPECT_EQ(bundle["status"], "partial");
  EXPECT_THAT(bundle["message"].get<std::string>(), HasSubstr("cs:u is left out"));
  for (const auto& [events, message] :
       {std::pair{"cs,fautls", "did you mean \"faults\""}, {"cs,,faults", "cannot read"}}) {
    const Finished refused = RunExporter({"stat", "-e", events, "--", "echo", "ran"});
    EXPECT_EQ(refused.out, "");
    EXPECT_THAT(refused.err, HasSubstr(message));
  }
}

TEST(StatProcess, CountsItsThreadsAndNewChildrenButNothingFromBefore) {
  SKIP_UNLESS_ROOT();
  const TempDir dir;
  Worker early("early", 0);
  early.Do([] { TouchNewPages(9000); });
  const double used_before = SecondsOf(CLOCK_PROCESS_CPUTIME_ID);
  Process stat({DaemonProgram(), "stat", "--json", "--bundle=cpu-time", "-e", "minor-faults", "-p",
                std::to_string(::getpid()), "--", "sh", "-c",
                absl::StrCat(": >", dir / "ready", "; until test -e ", dir / "done",
                             "; do sleep 0.05; done")});
  ASSERT_TRUE(Eventually([&] { return ::access((dir / "ready").c_str(), F_OK) == 0; }));
  const double start = SecondsOf(CLOCK_PROCESS_CPUTIME_ID);
  early.Do([] { TouchNewPages(3000); });
  Worker("late", 0).Do([] { TouchNewPages(5000), Spin(300'000'000); });
  const double least = SecondsOf(CLOCK_PROCESS_CPUTIME_ID) - start;
  dir.Write("done", "");
  ASSERT_EQ(stat.Wait(), 0) << stat.err();
  EXPECT_THAT(RowOf(BundleOf(stat.out(), 1))["counts"][0].get<int>(),
              testing::AllOf(testing::Ge(8000), testing::Lt(9000)));
  // /proc gives user and system time in ticks of 10 ms.
  EXPECT_THAT(
      RowOf(BundleOf(stat.out()))["counts"][0].get<double>(),
      testing::AllOf(testing::Gt(least - 0.03),
                     testing::Lt(SecondsOf(CLOCK_PROCESS_CPUTIME_ID) - used_before + 0.03)));
}

TEST(StatProcess, IsPartialIfAChildThatItAlreadyHadDoesTheWork) {
  SKIP_UNLESS_ROOT();
  const TempDir dir;
  // The child sleeps until it gets a line, and then works until its CPU time is up.
  ASSERT_EQ(::mkfifo((dir / "go").c_str(), 0600), 0);
  const std::string child = absl::StrCat(
      "echo $$ >", dir / "child", "; while read -r _ <", dir / "go", "; do ",
      "sh -c 'until read -r t _ </proc/$$/schedstat; test $t -gt 100000000; do :; done'; : >",
      dir / "done", "; done");
  const Process parent({"sh", "-c", "setpriv --pdeathsig KILL sh -c \"$0\"; :", child});
  ASSERT_TRUE(Eventually([&] { return !pmu::ReadValue(dir / "child").empty(); }));
  const auto count = [&](const std::string& pids, const std::string& script) {
    return BundleOf(
        RunExporter({"stat", "--json", "-e", "cs", "-p", pids, "--", "sh", "-c", script}).out);
  };
  const std::string work = absl::StrCat("echo >", dir / "go", "; until rm ", dir / "done",
                                        " 2>/dev/null; do sleep 0.02; done");
  const std::string pid = std::to_string(parent.pid());
  EXPECT_EQ(count(pid, ":")["status"], "ok");
  const Json alone = count(pid, work);
  EXPECT_EQ(alone["status"], "partial");
  EXPECT_THAT(alone["message"].get<std::string>(),
              HasSubstr("such as " + pmu::ReadValue(dir / "child")));
  EXPECT_EQ(count(pid + "," + pmu::ReadValue(dir / "child"), work)["status"], "ok");
}

TEST(StatProcess, EndsWithItsProcess) {
  SKIP_UNLESS_ROOT();
  const Process sleeper({"sleep", "1000"});
  Process stat({DaemonProgram(), "stat", "-e", "cs", "-p", std::to_string(sleeper.pid())});
  const std::string threads = absl::StrCat("/proc/", stat.pid(), "/task/*/comm");
  ASSERT_TRUE(Eventually([&] {
    return RunToEnd({"sh", "-c", "grep -q pmu-execs " + threads}).status == 0;
  }));
  sleeper.Signal(SIGKILL);
  EXPECT_EQ(stat.Wait(), 0);
  EXPECT_THAT(stat.out(), HasSubstr("events on "));
}

}  // namespace
}  // namespace testing_support
