#include <gmock/gmock.h>

#include "exporter/base/json.h"
#include "tests/support/daemon.h"
#include "tests/support/shipped.h"

namespace testing_support {
namespace {

using exporter::Json;
using testing::HasSubstr;

Finished RunWithTables(Arguments arguments, const char* tables = "intel-perfmon") {
  arguments.insert(arguments.end(), {"--event-tables", TestData(std::string("metrics/") + tables)});
  return RunExporter(arguments);
}

TEST(Import, LeadsFromACategoryToItsNextLevelWithOneLookUp) {
  SKIP_WITHOUT_TEST_DATA("metrics");
  const Finished shown =
      RunWithTables({"show", "metric", "back-end bound", "--cpu", "sapphirerapids"});
  EXPECT_THAT(shown.out, HasSubstr("pmu_exporter import Memory_Bound Core_Bound\n"));
  const Finished imported = RunWithTables(
      {"import", "Memory_Bound", "Core_Bound", "--cpu", "sapphirerapids", "--cpu", "skylake-sp"});
  ASSERT_EQ(imported.status, 0) << imported.err;

  const TempDir dir;
  const std::string bundle = dir.Write("bundles/next.yaml", imported.out);
  const std::string config =
      dir.Write("e.yaml", "bundle_dirs: [bundles]\ntargets: {t: {cpus: all, bundles: next}}");
  for (const char* cpu : {"sapphirerapids", "skylake-sp"}) {
    const Finished checked =
        RunExporter({"check", "--strict", "--config.file", config, "--cpu", cpu});
    EXPECT_EQ(checked.status, 0) << checked.err;
    EXPECT_EQ(checked.err, "");
  }
  const Json values =
      Json::parse(RunExporter({"eval", bundle, "--json", "--cpu", "sapphirerapids",
                               "topdown_retiring=30", "topdown_bad_spec=10", "topdown_fe_bound=20",
                               "topdown_be_bound=40", "topdown_mem_bound=25"})
                      .out);
  EXPECT_EQ(values.at(0)["name"], "tma_memory_bound_ratio");
  EXPECT_DOUBLE_EQ(values.at(0)["value"], 0.25);
  EXPECT_DOUBLE_EQ(values.at(1)["value"], 0.15);
}

TEST(Import, TakesEitherNameFromEitherVendorsFiles) {
  SKIP_WITHOUT_TEST_DATA("metrics");
  for (const auto& [name, tables] : {std::pair{"TMA_MEMORY_BOUND", "intel-perfmon"},
                                     {"topdownl2", "intel-perfmon"},
                                     {"Memory_Bound", "linux-pmu-events"}}) {
    EXPECT_THAT(RunWithTables({"import", name, "--cpu", "sapphirerapids"}, tables).out,
                HasSubstr("\n  tma_memory_bound_ratio:\n"))
        << name;
  }
}

TEST(Import, PrintsNoBundleWhenItFailsAndSaysWhy) {
  SKIP_WITHOUT_TEST_DATA("metrics");
  for (const auto& [run, message] :
       {std::pair{RunExporter({"import", "ipc"}), "--event-tables DIR"},
        {RunWithTables({"import", "ipc", "--cpu", "zen4"}), "no metrics for zen4"},
        {RunWithTables({"import", "retirng", "--cpu", "zen4"}, "linux-pmu-events"),
         "did you mean \"retiring\""}}) {
    EXPECT_EQ(run.status, 1);
    EXPECT_EQ(run.out, "");
    EXPECT_THAT(run.err, HasSubstr(message));
  }
}

// Intel's file names 12 events for it, of which SMT decides between two pairs.
TEST(ShowMetric, SearchesDescriptionsAndCountsWhatEachNeeds) {
  SKIP_WITHOUT_TEST_DATA("metrics");
  const Json found = Json::parse(
      RunWithTables({"show", "metric", "memory subsystem within", "--cpu", "skylake-sp", "--json"})
          .out);
  ASSERT_EQ(found.size(), 6);
  EXPECT_EQ(found[0]["name"], "Memory_Bound");
  EXPECT_EQ(found[0]["parent"], "Backend_Bound");
  EXPECT_EQ(found[0]["children"][0], found[1]["name"]);
  EXPECT_EQ(found[0]["events"], 10);
  EXPECT_EQ(found[0]["split"], true);
}

}  // namespace
}  // namespace testing_support
