#include <gmock/gmock.h>

#include <csignal>

#include "exporter/base/json.h"
#include "pmu/base/files.h"
#include "tests/guest/guest.h"
#include "tests/support/cgroup.h"
#include "tests/support/daemon.h"

// replays.txt has the rates, and the runs that they come from. The guest has one CPU, because
// emulated CPUs share a clock: work on a second would pass for idle time in some group's turn.
namespace testing_support {
namespace {

using exporter::Json;

const Json kToDram = {"backend_bound", "memory_bound", "dram_bound"};

Json BusiestOf(const Finished& run) {
  EXPECT_EQ(run.status, 0) << run.err;
  return Json::parse(run.out).at(0);
}

double ShareOf(const Json& verdict, const std::string& name) {
  for (const Json& category : verdict["categories"]) {
    if (category["name"] == name) return category["share"];
  }
  return NAN;
}

TEST(ReplayOfSkylake, ReachesDramInOneRunOfACommandsChildAndNamesAnEventThatPerfKnows) {
  const TempDir dir;
  const std::string script = "echo run >>" + dir / "runs" + "; spin 500000000; true";
  const Json verdict = BusiestOf(RunExporter({"explain", "--json", "--", "sh", "-c", script}));
  EXPECT_EQ(verdict["path"], kToDram) << verdict;
  EXPECT_NEAR(ShareOf(verdict, "backend_bound"), 0.5336, 0.004);
  EXPECT_NEAR(ShareOf(verdict, "memory_bound"), 0.4458, 0.004);
  EXPECT_NEAR(ShareOf(verdict, "dram_bound"), 0.4711, 0.004);
  EXPECT_EQ(pmu::ReadValue(dir / "runs"), "run");
  EXPECT_THAT(verdict["locate"].get<std::string>(),
              testing::StartsWith("perf record -e mem_load_retired.l3_miss:P -- sh -c 'echo"));
  EXPECT_EQ(RunToEnd({"perf", "stat", "-e", "mem_load_retired.l3_miss", "true"}).status, 0);
}

TEST(ReplayOfSkylake, ReachesDramOnAProcessAndOnACgroupOfTheDaemon) {
  const Cgroup pod("pod");
  const Process spin({"spin", "900000000000"}, [&] { pod.Take(0); });
  const std::string pid = std::to_string(spin.pid());
  const Json of_process =
      BusiestOf(RunExporter({"explain", "--json", "--duration", "400ms", "--pid", pid}));
  EXPECT_EQ(of_process["path"], kToDram) << of_process;

  Daemon daemon;
  daemon.Start(absl::StrCat(kCalm, "  pods: {cgroups: '", pod.name,
                            "', method: events, bundles: inst-and-clock}"));
  const int descriptors = daemon.PerfDescriptors();
  const Json of_pod =
      BusiestOf(daemon.Command({"explain", "--json", "--duration", "400ms", "--target", "pods"}));
  EXPECT_EQ(of_pod["path"], kToDram) << of_pod;
  EXPECT_TRUE(Eventually([&] { return daemon.PerfDescriptors() == descriptors; }));
  EXPECT_EQ(daemon.Metrics().Status("pods", "inst-and-clock"), "ok");
  EXPECT_EQ(daemon.Metrics().Sum("pmu_exporter_gaps_total"), 0);
}

TEST(ReplayOfZen4, ReachesMemoryAsStatDoesButNotInAShortRun) {
  const Json verdict = BusiestOf(RunExporter({"explain", "--json", "--", "spin", "100000000"}));
  EXPECT_EQ(verdict["path"], Json({"backend_bound", "memory_bound"})) << verdict;
  EXPECT_NEAR(ShareOf(verdict, "memory_bound"), 0.5796, 0.004);
  EXPECT_THAT(RunExporter({"stat", "--bundle", "topdown", "--", "spin", "100000000"}).out,
              testing::ContainsRegex("spin +memory_bound "));
  const Json brief = BusiestOf(RunExporter({"explain", "--json", "--", "spin", "10000000"}));
  EXPECT_EQ(brief["path"], Json::array());
  EXPECT_THAT(brief["declined"].get<std::string>(), testing::HasSubstr("too short"));
}

TEST(ReplayOfZen4, ComparePutsMoreWorkDownToMoreInstructions) {
  const TempDir dir;
  for (const char* rounds : {"10000000", "12000000"})
    ASSERT_EQ(RunExporter({"record", "-r", "3", "-o", dir / rounds, "--", "spin", rounds}).status,
              0);
  const Finished run = RunExporter({"compare", "--json", dir / "10000000", dir / "12000000"});
  EXPECT_EQ(run.status, 1) << run.out << run.err;
  const Json factors = Json::parse(run.out)["targets"][0]["differences"][0]["factors"];
  EXPECT_NEAR(factors["instructions"], 0.2, 0.02);
  EXPECT_NEAR(factors["cycles_per_instruction"], 0, 0.001);
}

}  // namespace
}  // namespace testing_support
