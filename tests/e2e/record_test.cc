#include <fcntl.h>
#include <gmock/gmock.h>

#include "exporter/base/json.h"
#include "pmu/base/files.h"
#include "tests/support/daemon.h"

// Page faults are the same in each run, so these tests compare those and no time.
namespace testing_support {
namespace {

using exporter::Json;
using testing::HasSubstr;

int RecordFaults(const std::string& file, int megabytes, const char* repeats = "3") {
  return RunExporter({"record", "--output", file, "--repeat", repeats, "--", "dd", "if=/dev/zero",
                      "of=/dev/null", "count=1", "status=none",
                      absl::StrCat("bs=", megabytes * 500, "K")})
      .status;
}

TEST(Compare, HasAnExitStatusForEachOutcome) {
  SKIP_UNLESS_ROOT();
  const TempDir dir;
  ASSERT_EQ(RecordFaults(dir / "few", 1), 0);
  ASSERT_EQ(RecordFaults(dir / "many", 3), 0);
  ASSERT_EQ(RecordFaults(dir / "once", 3, "1"), 0);
  EXPECT_EQ(RunToEnd({"/usr/bin/jsonschema", "-i", dir / "few",
                      PMU_SOURCE_DIR "/config/schema/recording.json"})
                .status,
            0);
  const auto compare = [&](const char* before, const char* after) {
    return RunExporter({"compare", "--metric", "minor_faults", dir / before, dir / after}).status;
  };
  EXPECT_EQ(compare("many", "few"), 0);
  EXPECT_EQ(compare("few", "many"), 1);
  EXPECT_EQ(compare("few", "none"), 2);
  EXPECT_EQ(compare("few", "once"), 3);
  EXPECT_EQ(RunExporter({"compare", dir / "few"}).status, 2);
  EXPECT_EQ(RunExporter({"compare", "--threshold", "3", dir / "few", dir / "few"}).status, 2);
  EXPECT_EQ(RunExporter({"compare", dir / "few", dir / "many"},
                        [] { ::dup2(::open("/dev/full", O_WRONLY), 1); })
                .status,
            2);
}

TEST(Record, KeepsTheOldFileIfARunFailsAndRunsNothingIfItCannotWrite) {
  SKIP_UNLESS_ROOT();
  const TempDir dir;
  const std::string file = dir.Write("kept", "old");
  const std::string fails_later =
      absl::StrCat("test ! -e ", dir / "ran", " && : >", dir / "ran", " || exit 9");
  const Finished unwritable =
      RunExporter({"record", "-o", dir / "none/file", "--", "sh", "-c", fails_later});
  EXPECT_THAT(unwritable.err, HasSubstr("cannot write"));
  EXPECT_THAT(pmu::ListDirectory(dir.path()), testing::ElementsAre("kept"));
  EXPECT_EQ(RunExporter({"record", "-o", file, "--", "sh", "-c", fails_later}).status, 9);
  EXPECT_EQ(pmu::ReadValue(file), "old");
  EXPECT_THAT(pmu::ListDirectory(dir.path()), testing::ElementsAre("kept", "ran"));
}

TEST(Record, AppendsRunsOnlyOfTheSameCommand) {
  SKIP_UNLESS_ROOT();
  const TempDir dir;
  const auto append = [&](const char* command) {
    return RunExporter({"record", "--append", "-r", "2", "-o", dir / "r", "--", command}).status;
  };
  EXPECT_EQ(append("true"), 0);
  EXPECT_EQ(append("pwd"), 1);
  const std::string meddles = absl::StrCat("cp ", dir / "r", " ", dir / "s");
  EXPECT_THAT(RunExporter({"record", "--append", "-o", dir / "s", "--", "sh", "-c", meddles}).err,
              HasSubstr("has changed meanwhile"));
  EXPECT_EQ(append("true"), 0);
  const Json series =
      Json::parse(pmu::ReadFile(dir / "r").value())["targets"][0]["bundles"][0]["series"];
  ASSERT_EQ(series.size(), 1);
  EXPECT_THAT(series[0]["seconds"].get<std::vector<double>>(),
              testing::AllOf(testing::SizeIs(4), testing::Each(testing::Gt(0))));
}

TEST(Record, GivesEachRunAllOfAFileOnStandardInput) {
  SKIP_UNLESS_ROOT();
  const TempDir dir;
  const std::string input = dir.Write("input", "line\n");
  EXPECT_EQ(RunExporter({"record", "-r", "2", "-o", dir / "r", "--", "cat"},
                        [&] { ::dup2(::open(input.c_str(), O_RDONLY), 0); })
                .out,
            "line\nline\n");
}

TEST(Record, HasACommandsRegionsForCompareToList) {
  SKIP_UNLESS_ROOT();
  const TempDir dir;
  ASSERT_EQ(RunExporter({"record", "-o", dir / "r", "-r", "2", "--",
                         BuiltProgram("pipeline_example"), "200"})
                .status,
            0);
  const Json targets =
      Json::parse(RunExporter({"compare", "--json", dir / "r", dir / "r"}).out)["targets"];
  EXPECT_EQ(targets[0]["differences"][0]["per"], "run");
  ASSERT_EQ(targets[1]["differences"].size(), 3) << targets;
  EXPECT_EQ(targets[1]["differences"][0]["per"], "packet");
  EXPECT_EQ(targets[1]["differences"][0]["decides"], false);
}

TEST(Record, CutsADaemonsTimeIntoSlicesThatLoseNothing) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start("targets: {t: {cpus: 0, packets: kernel, bundles: scheduler}}");
  // In slices this short, the time that a reply takes matters.
  for (int round = 0; round < 5; ++round) {
    const double start = SecondsOf(CLOCK_MONOTONIC);
    ASSERT_EQ(daemon.Command({"record", "--duration", "100ms", "-o", daemon.dir / "r"}).status, 0);
    const double longest = SecondsOf(CLOCK_MONOTONIC) - start;
    const Json bundles =
        Json::parse(pmu::ReadFile(daemon.dir / "r").value())["targets"][0]["bundles"];
    EXPECT_EQ(bundles[0]["name"], "scheduler");
    EXPECT_EQ(bundles[1]["name"], "packet-cost");
    double all = 0;
    for (const Json& seconds : bundles[1]["series"][0]["counts"]["cpu_seconds"])
      all += seconds.get<double>();
    EXPECT_THAT(all, testing::AllOf(testing::Gt(0.0999), testing::Lt(longest)));
  }
  daemon.Command({"stop"});
  EXPECT_THAT(daemon.Command({"record", "--duration", "500ms", "-o", daemon.dir / "r"}).err,
              HasSubstr("nothing is recorded\nscheduler on t: stopped"));
}

}  // namespace
}  // namespace testing_support
