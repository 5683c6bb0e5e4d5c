#include "pmu/base/files.h"

#include <gmock/gmock.h>

#include "absl/strings/str_replace.h"
#include "exporter/config/config.h"
#include "tests/support/rig.h"

namespace exporter {
namespace {

using testing_support::Rig;
using testing_support::TempDir;

std::string MetricsOf(const std::string& file, const std::string& bundle) {
  Rig rig("skylake-sp");
  rig.dir.Write("bundles/" + file, bundle);
  rig.Configure("targets: {t: {cpus: 1, bundles: [mine]}}");
  return rig.After(1).text();
}

TEST(SavedFiles, MeanTheSameAsACleanOne) {
  const std::string clean =
      "counters:\n  a: {event: INST_RETIRED.ANY_P, scale: 10}\n  c: {event: cycles, scale: 10}\n"
      "metrics:\n  x: max(a, 1) / c\n";
  const std::string expected = MetricsOf("mine.yaml", clean);
  ASSERT_THAT(expected, testing::HasSubstr(
                            "pmu_cpu_a_total{target=\"t\",bundle=\"mine\",cpu=\"1\"} 10000\n"));
  EXPECT_EQ(MetricsOf("mine.yml", clean), expected);
  std::string utf16 = "\xff\xfe";
  for (const char letter : clean) utf16 += {letter, '\0'};
  for (const std::string& text : {
           "\xef\xbb\xbf" + clean,
           utf16,
           "---\n# comment\n" + clean + "...\n",
           absl::StrReplaceAll(clean, {{"\n", "\r\n"}}),
           absl::StrReplaceAll(clean, {{"\n", "\r"}}),
           absl::StrReplaceAll(clean, {{"\n", "  # why\r"}}),
           absl::StrReplaceAll(clean, {{"\n", "  # why\n\n"}}),
           absl::StrReplaceAll(clean, {{"10", "\"10\""}}),
           absl::StrReplaceAll(clean, {{"10", "010"}}),
           absl::StrReplaceAll(
               clean, {{"INST_RETIRED.ANY_P", "inst_retired.any_p"}, {"cycles", "CYCLES"}}),
           absl::StrReplaceAll(clean,
                               {{"a: {", "a: &a {"}, {"cycles, scale: 10", "cycles, <<: *a"}}),
       }) {
    EXPECT_EQ(MetricsOf("mine.yaml", text), expected) << text;
  }
}

TEST(BundleFolder, FollowsAConfigMapsLinksAndIgnoresBackups) {
  const TempDir dir;
  dir.Write("b/..2026_01_01/scheduler.yaml", "description: Mine.\ncounters: {a: cs}");
  std::filesystem::create_directory_symlink("..2026_01_01", dir / "b/..data");
  std::filesystem::create_symlink("..data/scheduler.yaml", dir / "b/scheduler.yaml");
  for (const char* junk : {"a.yaml~", ".a.yaml.swp", "#a.yaml#", ".#a.yaml", "a.yaml.bak",
                           "a.yaml.dpkg-old", "README"}) {
    dir.Write(std::string("b/") + junk, "{{{");
  }
  const Config config =
      LoadConfig(
          dir.Write("e.yaml", "bundle_dirs: b\ntargets: {t: {cpus: all, bundles: scheduler}}"))
          .value();
  EXPECT_EQ(config.library.user_bundles().size(), 1);
  EXPECT_EQ(config.targets[0].bundles[0]->description, "Mine.");
}

TEST(BundleFolder, RefusesTwoFilesOfOneName) {
  const TempDir dir;
  dir.Write("b/a.yaml", "counters: {a: cs}");
  dir.Write("b/a.yml", "counters: {a: cs}");
  EXPECT_THAT(std::string(LoadConfig(dir.Write("e.yaml", "bundle_dirs: b")).status().message()),
              testing::HasSubstr("same bundle"));
}

TEST(ShippedFiles, ExamplesLoad) {
  const std::string folder = PMU_SOURCE_DIR "/config/examples/";
  ASSERT_FALSE(pmu::ListDirectory(folder).empty());
  for (const std::string& name : pmu::ListDirectory(folder)) {
    EXPECT_EQ(LoadConfig(folder + name).status(), absl::OkStatus());
  }
}

// A selector that takes any program cannot show one whose probe never starts.
TEST(ShippedFiles, TheExampleOfRegionsNamesItsPrograms) {
  const auto config = LoadConfig(PMU_SOURCE_DIR "/config/examples/regions.yaml");
  const pmu::Pattern& process = config->targets.at(0).threads.process;
  EXPECT_TRUE(process.Matches("pipeline_exampl"));
  EXPECT_TRUE(process.Matches("vpp_main"));
  EXPECT_FALSE(process.Matches("pmu_exporter"));
}

TEST(ShippedFiles, NoTwoBundlesShareACounterName) {
  const BundleLibrary library = LoadConfig("")->library;
  std::map<std::string, std::string> owners;
  for (const std::string& name : library.Names()) {
    const std::shared_ptr<const Bundle> bundle = library.Find(name).value();
    EXPECT_THAT(bundle->warnings, testing::IsEmpty());
    // It is a part of cache-hierarchy, so that a query works with either.
    if (name == "last-level-cache") continue;
    for (const Counter& counter : bundle->counters) {
      EXPECT_EQ(owners.emplace(counter.name, name).first->second, name) << counter.name;
    }
  }
}

}  // namespace
}  // namespace exporter
