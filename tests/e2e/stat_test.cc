#include <fcntl.h>
#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "pmu/base/files.h"
#include "tests/support/actor.h"

// `stat` as a wrapper, and the execs that end groups, under it and under the daemon.
namespace testing_support {
namespace {

using testing::HasSubstr;

std::string SetGidCopyOf(const std::string& program, const TempDir& dir) {
  std::string copy = dir / std::filesystem::path(program).filename();
  std::filesystem::copy_file(program, copy);
  if (::chown(copy.c_str(), 0, 65534) != 0 || ::chmod(copy.c_str(), 02755) != 0)
    throw std::runtime_error("cannot make " + copy);
  return copy;
}

nlohmann::json StatOf(const Arguments& command) {
  Arguments arguments = {"stat", "--json", "--bundle", "page-faults", "--"};
  arguments.insert(arguments.end(), command.begin(), command.end());
  return nlohmann::json::parse(RunExporter(arguments).out)["targets"];
}

TEST(StatWrapper, SaysWhichPrivilegedProgramIsMissing) {
  SKIP_UNLESS_ROOT();
  const TempDir dir;
  const std::string privileged = SetGidCopyOf("/bin/true", dir);
  const std::string many = "for i in $(seq 200); do /bin/true; done; ";
  EXPECT_EQ(StatOf({"sh", "-c", many + "exec /bin/true"})[0]["bundles"][0]["status"], "ok");
  for (const Arguments& command :
       {Arguments{privileged}, Arguments{"sh", "-c", privileged + "; " + many}}) {
    const nlohmann::json bundle = StatOf(command)[0]["bundles"][0];
    EXPECT_EQ(bundle["status"], "partial");
    EXPECT_THAT(bundle["message"].get<std::string>(), HasSubstr("\"true\" is missing"));
  }
}

TEST(StatWrapper, GivesTheCpuTimeOfTheCommandsOrphansToo) {
  SKIP_UNLESS_ROOT();
  const TempDir dir;
  dir.Write("bundles/clock.yaml", "counters: {clock: {event: task-clock, scale: 1e-9}}");
  // The pipe ends with the orphan.
  const Finished run = RunExporter(
      {"stat", "--json", "--bundle", "cpu-time", "--bundle", dir / "bundles/clock.yaml", "--", "sh",
       "-c", "(timeout 0.5 sh -c 'while :; do :; done' &) | cat; sleep 0.1"});
  const nlohmann::json bundles = nlohmann::json::parse(run.out)["targets"][0]["bundles"];
  const double by_clock = bundles[1]["tables"][0]["rows"][0]["counts"][0];
  EXPECT_GT(by_clock, 0.05);
  // The clock includes any time that a hypervisor has stolen.
  EXPECT_NEAR(bundles[0]["tables"][0]["rows"][0]["counts"][0], by_clock, by_clock / 4);
}

TEST(StatWrapper, FollowsACommandThatLeavesItsCpuOrItsUser) {
  SKIP_UNLESS_ROOT();
  const TempDir dir;
  const std::string last_cpu = std::to_string(::sysconf(_SC_NPROCESSORS_ONLN) - 1);
  EXPECT_THAT(RunToEnd({"taskset", "-c", "0", DaemonProgram(), "stat", "--bundle", "page-faults",
                        "--", "taskset", "-c", last_cpu, SetGidCopyOf("/bin/true", dir)})
                  .out,
              HasSubstr("\"true\" is missing"));
  const nlohmann::json regions = StatOf(
      {"setpriv", "--reuid=65534", BuiltProgram("probe_subject"), "threads", "3"})[1]["bundles"][0];
  EXPECT_EQ(regions["tables"][0]["rows"][0]["calls"], 3);
  EXPECT_EQ(regions["message"], "");
}

TEST(StatWrapper, TellsOnlyTheCommandWhereItsSocketIsAndLeavesNoFolder) {
  SKIP_UNLESS_ROOT();
  const TempDir dir;
  const std::string script =
      R"(folder=${PMU_PROBE_SOCKET%/*}; test -S "$PMU_PROBE_SOCKET" && stat -c %a "${folder%/*}")"
      R"( && ! grep "$folder" /proc/net/unix)";
  const Finished run = RunExporter(
      {"stat", "--bundle", "page-faults", "--output", "/dev/null", "--", "sh", "-c", script},
      [&] { ::setenv("TMPDIR", dir.path().c_str(), 1); });
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ(run.out, "711\n");
  EXPECT_TRUE(std::filesystem::is_empty(dir.path()));
}

TEST(StatWrapper, CountsEveryCallOfThreadsThatEndAndKeepsNoDescriptorOfThem) {
  SKIP_UNLESS_ROOT();
  // Each thread takes three descriptors while it lives.
  const Finished run =
      RunToEnd({"prlimit", "--nofile=450", DaemonProgram(), "stat", "--json", "--bundle",
                "page-faults", "--", BuiltProgram("probe_subject"), "threads", "400"});
  const nlohmann::json bundle = nlohmann::json::parse(run.out)["targets"][1]["bundles"][0];
  EXPECT_EQ(bundle["status"], "ok") << bundle["message"];
  EXPECT_EQ(bundle["tables"][0]["rows"][0]["calls"], 400);
}

TEST(StatWrapper, ReturnsTheStatusAndLeavesSigchldAsItFoundIt) {
  SKIP_UNLESS_ROOT();
  const auto ignore = [] { std::signal(SIGCHLD, SIG_IGN); };
  const Arguments command = {"grep", "SigIgn", "/proc/self/status", "/none"};
  Arguments wrapped = {"stat", "--bundle", "page-faults", "--output", "/dev/null", "--"};
  wrapped.insert(wrapped.end(), command.begin(), command.end());
  const Finished run = RunExporter(wrapped, ignore);
  EXPECT_EQ(run.status, 2);
  EXPECT_EQ(run.out, RunToEnd(command, ignore).out);
}

TEST(StatWrapper, WritesItsFiguresApartAndFailsIfItCannot) {
  SKIP_UNLESS_ROOT();
  const TempDir dir;
  const auto stat = [](const std::string& output, const std::string& script) {
    return RunExporter(
        {"stat", "--bundle", "page-faults", "--output", output, "--", "sh", "-c", script});
  };
  EXPECT_EQ(stat(dir / "table", "echo own").out, "own\n");
  EXPECT_THAT(pmu::ReadValue(dir / "table"), HasSubstr("page-faults on sh"));
  const Finished unopened = stat(dir / "none/table", "echo own");
  EXPECT_EQ(unopened.status, 1);
  EXPECT_EQ(unopened.out, "");
  EXPECT_EQ(stat("/dev/full", "true").status, 1);
  EXPECT_EQ(stat("/dev/full", "exit 7").status, 7);
  const auto to_closed_pipe = [] {
    std::array<int, 2> ends{};
    if (::pipe(ends.data()) == 0) ::dup2(ends[1], 1), ::close(ends[0]);
  };
  EXPECT_EQ(RunExporter({"stat", "--", "sh", "-c", "exit 7"}, to_closed_pipe).status, 7);
  for (const Arguments& command : {Arguments{"stat", "--", "true"}, Arguments{"show", "bundle"}}) {
    const Finished full = RunExporter(command, [] { ::dup2(::open("/dev/full", O_WRONLY), 1); });
    EXPECT_EQ(full.status, 1);
    EXPECT_THAT(full.err, HasSubstr("No space left"));
  }
}

TEST(StatWrapper, RefusesATargetsPacketsRatherThanIgnoreThem) {
  SKIP_UNLESS_ROOT();
  const TempDir dir;
  const std::string config =
      dir.Write("c.yaml", "targets: {fw: {cpus: all, packets: kernel, bundles: scheduler}}");
  for (const auto& [bundle, status] : {std::pair{"packet-cost", 1}, {"page-faults", 0}}) {
    const Finished run =
        RunExporter({"stat", "--config.file", config, "--bundle", bundle, "--", "true"});
    EXPECT_EQ(run.status, status);
    EXPECT_THAT(run.err, HasSubstr("cannot use the packets of the target \"fw\""));
  }
}

// The conservation test has the exec by another thread.
TEST(Execs, OfAPrivilegedProgramUnderTheSameNameAreNoticedWithoutAScrape) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  const Actor actor(
      daemon, [] { ::unsetenv("PMU_PROBE_WAIT_MS"); },
      SetGidCopyOf(BuiltProgram("actor"), daemon.dir));
  daemon.Start(absl::StrCat(kEager, kBriefGaps, "targets: {t: {threads: {pid: ", actor.pid(),
                            ", thread: actor}, bundles: page-faults}}"));
  actor.Do("exec", 0);
  daemon.AwaitLog("status=partial .*an exec made the kernel stop counting");
  const Scrape before = daemon.Metrics();
  EXPECT_EQ(before.Status("t", "page-faults"), "partial");
  actor.Do("touch", 0, 5000);
  const Scrape after = daemon.AwaitStatus("t", "page-faults", "ok");
  EXPECT_NEAR(
      after.Value("pmu_thread_minor_faults_total") - before.Value("pmu_thread_minor_faults_total"),
      5000, 50);
}

}  // namespace
}  // namespace testing_support
