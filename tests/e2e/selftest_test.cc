#include "tests/support/selftest.h"

#include <gmock/gmock.h>

#include "pmu/base/files.h"
#include "tests/support/workload.h"

namespace testing_support {
namespace {

using testing::HasSubstr;

TEST(Selftest, FindsTheSoftwareBundlesRightOnThisKernel) {
  SKIP_UNLESS_ROOT();
  auto results = RunSelftest({}, MountTracefs);
  EXPECT_EQ(results["status"], 0);
  for (const char* check :
       {"page-faults: minor faults", "scheduler: context switches", "scheduler: migrations",
        "packet-cost: CPU time", "packet-cost: ticks", "syscalls: one for each sleep"}) {
    EXPECT_EQ(results[check]["verdict"], "right") << results[check];
  }
  EXPECT_THAT(results["cpu-time: "].value("note", ""), HasSubstr("only perf events"));
  EXPECT_EQ(results["page-faults: minor faults"]["got"], 1024);
  // That takes a file system that can drop its pages.
  const exporter::Json& major = results["page-faults: major faults"];
  EXPECT_TRUE(major["verdict"] == "right" ||
              major.value("note", "").find("/var/tmp") != std::string::npos)
      << major;
}

TEST(Selftest, RunsEveryWorkloadOrSaysWhatTheCpuLacks) {
  SKIP_UNLESS_ROOT();
  const TempDir dir;
  auto results = RunSelftest({dir.Write("all.yaml", BundleOfAllWorkloads("task-clock"))});
  const std::string flags =
      pmu::FieldOf(pmu::ReadFile("/proc/cpuinfo", 64 << 20).value(), "flags") + " ";
  for (const pmu::WorkloadKind& kind : pmu::WorkloadKinds()) {
    const exporter::Json& result = results[std::string("all: ") + kind.name];
    const std::string note = result.value("note", "");
    if (std::string(kind.name).ends_with("512") && flags.find(" avx512f ") == std::string::npos) {
      EXPECT_THAT(note, testing::AnyOf(HasSubstr("lacks AVX-512"), HasSubstr("for x86-64")));
    } else if (note.find("/var/tmp") == std::string::npos &&
               note.find("for x86-64") == std::string::npos) {
      EXPECT_EQ(result["verdict"], "plausible") << result;
    }
  }
}

TEST(Selftest, TakesAUsersChecksAndExitsWithOneOnlyForAKnownCount) {
  const TempDir dir;
  const std::string head =
      "modes: user\ncounters: {faults: page-faults}\nmetrics: {each: faults / packets}\nchecks:\n";
  auto reasoned = RunSelftest({dir.Write("b.yaml", head + R"(
  near: {workload: new-pages, control: adds, metric: each, min: control.value + 0.5}
  far: {workload: new-pages, metric: each, min: 2, note: Mine.})")});
  if (reasoned.contains("b: ")) GTEST_SKIP() << "this user may count nothing";
  EXPECT_EQ(reasoned["status"], 0);
  EXPECT_EQ(reasoned["b: near"]["verdict"], "plausible");
  EXPECT_EQ(reasoned["b: far"]["verdict"], "not_checked");
  EXPECT_THAT(reasoned["b: far"].value("note", ""), HasSubstr("Mine."));
  const Finished known = RunExporter(
      {"selftest",
       dir.Write("b.yaml",
                 head + "  \"a\\e[2Jb\": {workload: new-pages, metric: each, equals: 2}")});
  EXPECT_EQ(known.status, 1);
  EXPECT_THAT(known.out, testing::ContainsRegex("wrong +2 within 1% +1\n"));
  EXPECT_THAT(known.out, HasSubstr("wrong: b\n"));
  EXPECT_THAT(known.out, testing::Not(HasSubstr("\x1b")));
}

TEST(Selftest, OnOneCpuSaysThatMigrationsNeedTwo) {
  SKIP_UNLESS_ROOT();
  auto results = RunSelftest({"scheduler"}, [] { PinTo(LastCpu()); });
  EXPECT_EQ(results["scheduler: context switches"]["verdict"], "right");
  EXPECT_THAT(results["scheduler: migrations"].value("note", ""), HasSubstr("two CPUs"));
}

}  // namespace
}  // namespace testing_support
