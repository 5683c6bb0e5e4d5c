#include "tests/support/selftest.h"

#include <gmock/gmock.h>

namespace testing_support {
namespace {

TEST(HardwareSelftest, FindsInstructionsAndCyclesRight) {
  auto results =
      RunSelftest({"inst-and-clock", "frequency", "page-faults", "scheduler", "packet-cost"});
  EXPECT_EQ(results["status"], 0);
  for (const char* check :
       {"inst-and-clock: instructions", "inst-and-clock: cycles", "frequency: cycles",
        "page-faults: minor faults", "scheduler: context switches", "packet-cost: CPU time"}) {
    EXPECT_EQ(results[check]["verdict"], "right") << results[check];
  }
  const Finished all = RunExporter({"selftest"});
  EXPECT_EQ(all.status, 0) << all.out;
}

// The emulator opens this event of the N1, and never counts it.
TEST(HardwareSelftest, CatchesAnEventThatReadsZero) {
  const TempDir dir;
  auto results = RunSelftest({dir.Write("b.yaml", R"(
requires: {vendor: arm}
counters: {loads: r66}
checks: {loads: {workload: loads, formula: loads, equals: workload.steps}})")});
  EXPECT_EQ(results["b: loads"]["verdict"], "wrong");
  EXPECT_EQ(results["status"], 1);
}

// The emulator counts exactly, so this also shows that each loop has the instructions that it says.
TEST(HardwareSelftest, RunsEveryWorkloadButThoseForX86) {
  const TempDir dir;
  auto results = RunSelftest({dir.Write("all.yaml", BundleOfAllWorkloads("instructions"))});
  for (const pmu::WorkloadKind& kind : pmu::WorkloadKinds()) {
    const std::string name = kind.name;
    const exporter::Json& result = results["all: " + name];
    if (name.starts_with("port") || name.ends_with("256") || name.ends_with("512")) {
      EXPECT_THAT(result.value("note", ""), testing::HasSubstr("for x86-64"));
    } else if (name == "file-pages") {
      EXPECT_THAT(result.value("note", ""), testing::HasSubstr("/var/tmp"));
    } else {
      EXPECT_EQ(result["verdict"], "plausible") << result;
    }
  }
  for (const auto& [name, instructions] : {std::pair{"multiplies", 4.0},
                                           {"adds", 14},
                                           {"random-branches", 7.5},
                                           {"steady-branches", 7},
                                           {"loads", 1.25},
                                           {"far-jumps", 1},
                                           {"straight-code", 1}}) {
    EXPECT_NEAR(results[std::string("all: ") + name]["got"].get<double>(), instructions,
                instructions / 20)
        << name;
  }
}

}  // namespace
}  // namespace testing_support
