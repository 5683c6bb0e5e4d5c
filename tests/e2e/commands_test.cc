#include <gmock/gmock.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "re2/re2.h"
#include "tests/support/subject.h"
#include "tests/support/workload.h"

namespace testing_support {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kBatches = R"(description: Packets in each call.
counters: {faults: faults}
metrics: {batch: {title: Packets/Call, help: Its size., formula: packets / calls}}
footer: Larger is cheaper.
)";

std::string WithoutTimes(std::string table) {
  RE2::GlobalReplace(&table, R"(over [\d.]+ s)", "over T s");
  return table;
}

TEST(Commands, ShowTheGoldenTablesAndStopFreesEveryDescriptor) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.AddBundle("batches", kBatches);
  daemon.Start(kEager + RegionsOf("batches") +
               "  host: {cpus: all, bundles: [scheduler, page-faults]}");
  const Subject subject(daemon, "faults");
  AwaitRegions(daemon, 12);
  ExpectGolden("regions.statistics.txt",
               WithoutTimes(daemon.Command({"show", "statistics", "batches"}).out));
  ExpectGolden("regions.active.txt", daemon.Command({"show", "active-bundle"}).out);
  const Scrape before = daemon.Metrics();
  EXPECT_EQ(daemon.Command({"stop"}).status, 0);
  EXPECT_EQ(daemon.PerfDescriptors(), 0);
  EXPECT_EQ(daemon.Metrics().Status("host", "scheduler"), "stopped");
  ExpectGolden("regions.stopped.txt",
               WithoutTimes(daemon.Command({"show", "statistics", "batches"}).out));
  EXPECT_EQ(daemon.Command({"start"}).status, 0);
  const Scrape after = daemon.Metrics();
  after.ExpectNoFallSince(before);
  EXPECT_EQ(after.Sum("pmu_region_calls_total"), before.Sum("pmu_region_calls_total"));
  EXPECT_EQ(after.Status("host", "scheduler"), "ok");
}

TEST(Commands, ResetZeroesTheTableAloneAndSetLastsUntilAReload) {
  SKIP_UNLESS_ROOT();
  Worker worker("steered");
  Daemon daemon;
  daemon.Start(absl::StrCat(kEager,
                            "targets: {t: {threads: {thread: steered}, bundles: page-faults}, u: "
                            "{cpus: all, bundles: scheduler}}"));
  const auto shown = [&] {
    return nlohmann::json::parse(
               daemon.Command({"show", "statistics", "--json"})
                   .out)["targets"][0]["bundles"][0]["tables"][0]["rows"][0]["counts"][0]
        .get<double>();
  };
  worker.Do([] { TouchNewPages(3000); });
  EXPECT_NEAR(shown(), 3000, 100);
  EXPECT_EQ(daemon.Command({"reset"}).status, 0);
  EXPECT_EQ(shown(), 0);
  EXPECT_EQ(daemon.Command({"set", "bundle", "packet-cost", "scheduler", "--target", "t"}).status,
            0);
  EXPECT_TRUE(daemon.Metrics().Has("pmu_thread_cpu_seconds_total"));
  EXPECT_FALSE(daemon.Metrics().Has("pmu_thread_minor_faults_total"));
  EXPECT_EQ(daemon.Command({"reload"}).status, 0);
  EXPECT_NEAR(daemon.Metrics().Value("pmu_thread_minor_faults_total"), 3000, 100);
  EXPECT_FALSE(daemon.Metrics().Has("pmu_thread_cpu_seconds_total"));
}

TEST(Commands, FailWithTheCauseAndTheFix) {
  Daemon daemon;
  const auto expect_failure = [&](const Arguments& arguments, const char* said,
                                  const std::function<void()>& prepare = {}) {
    const Finished run = daemon.Command(arguments, prepare);
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.err, HasSubstr(said));
  };
  for (const Arguments& command : std::vector<Arguments>{{"show", "statistics"},
                                                         {"show", "active-bundle"},
                                                         {"set", "bundle", "tlb"},
                                                         {"start"},
                                                         {"stop"},
                                                         {"reset"},
                                                         {"reload"}}) {
    expect_failure(command, "Start pmu_exporter");
  }
  daemon.Start("targets: {t: {cpus: all, bundles: scheduler}}");
  expect_failure({"stop", "sheduler"}, "did you mean \"scheduler\"");
  expect_failure({"show", "statistics", "tlb"}, "unknown bundle");
  expect_failure({"set", "bundle", "nothing"}, "unknown bundle");
  expect_failure({"set", "bundle", "energy"}, "not for the scope cpu");
  expect_failure({"set", "bundle", "tlb", "--target", "u"}, "unknown target");
  daemon.WriteConfig("windw: 1s");
  expect_failure({"reload"}, "exporter.yaml:2:1: ");
  if (::geteuid() != 0) return;
  expect_failure({"stop"}, "as root", BecomeNobody);
  ::chmod((daemon.dir / "control.sock").c_str(), 0777);
  expect_failure({"stop"}, "as root", BecomeNobody);
  EXPECT_EQ(daemon.Metrics().Status("t", "scheduler"), "ok");
}

TEST(ControlSocket, ReplacesAStaleOneButNotALiveOneOrAFile) {
  Daemon first;
  first.Start("");
  first.process.reset();
  first.Start("targets: {first: {cpus: all, bundles: scheduler}}");
  for (const std::string& path : {first.dir / "control.sock", first.dir / "exporter.yaml"}) {
    Daemon second;
    second.Start("", {}, {"--control.socket", path});
    EXPECT_THAT(second.log(), HasSubstr("no control socket"));
    EXPECT_EQ(Get(second.port, "/metrics").status, 200);
  }
  EXPECT_THAT(first.Command({"reload"}).out, HasSubstr("first"));
  first.Stop();
  EXPECT_FALSE(std::filesystem::exists(first.dir / "control.sock"));
}

TEST(Statistics, AreWatchedAndColouredOnlyOnATerminal) {
  Daemon daemon;
  daemon.Start("");
  const std::string command =
      absl::StrCat(BuiltProgram("pmu_exporter"), " show statistics --control.socket ",
                   daemon.dir / "control.sock");
  EXPECT_THAT(RunToEnd({"script", "-qc", "NO_COLOR= " + command, "/dev/null"}).out,
              HasSubstr("\x1b[1m"));
  EXPECT_THAT(RunToEnd({"script", "-qc", "NO_COLOR=1 " + command, "/dev/null"}).out,
              testing::AllOf(HasSubstr("scheduler"), Not(HasSubstr("\x1b"))));
  const Process watch({"sh", "-c", "exec " + command + " scheduler --watch"});
  EXPECT_TRUE(Eventually(
      [&] { return RE2::PartialMatch(watch.out(), "(?s)scheduler on host.*scheduler on host"); }));
  EXPECT_THAT(watch.out(), Not(HasSubstr("\x1b")));
}

TEST(Stat, CountsThreadsAndChildrenAndReturnsTheStatus) {
  SKIP_UNLESS_ROOT();
  const std::string subject = BuiltProgram("probe_subject") + " pages";
  const auto faults = [](const std::string& script) {
    const Finished run = RunExporter(
        {"stat", "--json", "--bundle", "page-faults", "--", "sh", "-c", script + "; exit 7"});
    EXPECT_EQ(run.status, 7) << run.err;
    return nlohmann::json::parse(
               run.out)["targets"][0]["bundles"][0]["tables"][0]["rows"][0]["counts"][0]
        .get<double>();
  };
  EXPECT_NEAR(
      faults(subject + " 10000; " + subject + " 5000") - faults(subject + " 1; " + subject + " 1"),
      15'000, 150);
  EXPECT_EQ(RunExporter({"stat", "--", "sh", "-c", "kill -9 $$"}).status, 137);
  const Finished absent = RunExporter({"stat", "--", "/no/such/program"});
  EXPECT_EQ(absent.status, 127);
  EXPECT_EQ(absent.out, "");
  EXPECT_THAT(RunExporter({"stat", "--", "sh", "-c", "exit 127"}).out,
              HasSubstr("page-faults on sh"));
}

TEST(Stat, TriesABundleFileAndShowsRegions) {
  SKIP_UNLESS_ROOT();
  const TempDir dir;
  const Finished run = RunExporter({"stat", "--bundle", dir.Write("batches.yaml", kBatches), "--",
                                    BuiltProgram("pipeline_example"), "40"});
  EXPECT_THAT(run.out, ContainsRegex(
                           "worker-0\n  encrypt +40 +7680 +192.00\n  lookup +40 +10240 +256.00\n"));
}

TEST(Stat, RunsNothingIfNothingCanBeCounted) {
  const TempDir dir;
  for (const std::string& bundle : std::vector<std::string>{
           "nothing", "energy", dir.Write("typo.yaml", "counters: {f: fautls}")}) {
    EXPECT_EQ(RunExporter({"stat", "--bundle", bundle, "--", "touch", dir / "ran"}).status, 1);
  }
  EXPECT_FALSE(std::filesystem::exists(dir / "ran"));
}

}  // namespace
}  // namespace testing_support
