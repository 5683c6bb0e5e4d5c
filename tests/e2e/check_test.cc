#include <gmock/gmock.h>
#include <sched.h>
#include <sys/mount.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/support/daemon.h"

namespace testing_support {
namespace {

using testing::HasSubstr;

std::vector<std::string> LinesOf(const std::string& text) {
  return absl::StrSplit(text, '\n', absl::SkipEmpty());
}

TEST(CheckFaults, OfAllFilesAreReportedInOneRunAndEachOnce) {
  const TempDir dir;
  dir.Write("b/events.yaml",
            "counters:\n  a: page-fualts\n  x: contxt-switches\nmetrics:\n  y: a / c\n  n: a +\n");
  dir.Write("b/broken.yaml", "counters: [");
  const std::string config = dir.Write("c.yaml", R"(bundle_dirs: [b]
windw: 10s
linger: 5
targets:
  one: {cpus: 3-1, bundles: [events, broken, sheduler]}
  two: {threads: {process: "("}, bundels: [scheduler], max_series: 0}
  three: {cpu: all, bundles: [scheduler]}
  four: {threads: {process: "a(", thread: "b["}, bundles: [scheduler]}
)");
  const Finished run = RunExporter({"check", "--config.file", config});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.out, HasSubstr("Configuration: " + config));
  EXPECT_THAT(
      LinesOf(run.err),
      testing::UnorderedElementsAre(
          HasSubstr("c.yaml:2:1: unknown key"), HasSubstr("c.yaml:3:9: \"5\" has no unit"),
          HasSubstr("broken.yaml:1:"), HasSubstr("events.yaml:2:6: unknown event"),
          HasSubstr("events.yaml:3:6: unknown event"), HasSubstr("events.yaml:5:10: "),
          HasSubstr("events.yaml:6:"), HasSubstr("runs backwards"),
          HasSubstr("unknown bundle \"sheduler\""),
          HasSubstr("c.yaml:6:28: bad regular expression"), HasSubstr("unknown key \"bundels\""),
          HasSubstr("c.yaml:6:68: "), HasSubstr("unknown key \"cpu\""), HasSubstr("c.yaml:8:29: "),
          HasSubstr("c.yaml:8:43: ")));
}

TEST(CheckFaults, ComeWithoutTheLinesOfSoundBundles) {
  const TempDir dir;
  const std::string sound = dir.Write("a.yaml", "targets: {t: {cpus: all, bundles: scheduler}}");
  const std::string faulty =
      dir.Write("b.yaml", "targets: {t: {cpus: all, bundles: scheduler, sample_interval: 5}}");
  EXPECT_THAT(RunExporter({"check", "--config.file", sound}).out, HasSubstr("scheduler on t: "));
  EXPECT_EQ(RunExporter({"check", "--config.file", faulty}).out, "Configuration: " + faulty + "\n");
  EXPECT_EQ(RunExporter({"check", "--config.file", sound, "--web.config.file", dir / "none"}).out,
            "Configuration: " + sound + "\n");
}

TEST(CheckFaults, IncludeSelectorsThatCanMatchNothingWhichTheDaemonStillLoads) {
  for (const auto& [selector, said] :
       {std::pair{"threads: {process: \u201cnginx\u201d}", "typographic quote"},
        {"regions: {thread: 'w\u200b1'}", "invisible"},
        {"threads: {cmdline: nginx\u00a0}", "no-break space"},
        {"cgroups: ovs\u2013vswitchd.service", "dash"},
        {"cgroups: ['!user.slice']", "only exclude"},
        {"cgroups: ['a/*', '!a']", "excludes everything"},
        {"cgroups: ['**/*.scope', '!*']", "excludes everything"},
        {"cgroups: '{a,b}.service'", "braces"},
        {"cpus: '0-3:0/2'", "no CPU"},
        {"cpus: all, exclude_cpus: 0-N", "no CPU"},
        {"cpus: isolated, exclude_cpus: isolated", "no CPU"},
        {"regions: {process: a}, bundles: scheduler}, u: {regions: {process: a}", "one target"},
        {"cpus: 1, exclude_cpus: 0-3", "no CPU"}}) {
    Daemon daemon;
    const std::string text = absl::StrCat("targets: {t: {", selector, ", bundles: scheduler}}");
    const Finished run = RunExporter({"check", "--config.file", daemon.WriteConfig(text)});
    EXPECT_EQ(run.status, 1) << selector;
    EXPECT_THAT(run.err, testing::ContainsRegex(absl::StrCat("exporter.yaml:2:[0-9]+: .*", said)));
    daemon.Start(text + "\nprobe_socket: probe.sock");
    daemon.AwaitLog(said);
  }
  const TempDir dir;
  const std::string sound = dir.Write("c.yaml",
                                      "targets: {t: {threads: {process: caf\u00e9 1, cmdline: x "
                                      "\u201cy\u201d z}, bundles: scheduler}}");
  EXPECT_EQ(RunExporter({"check", "--config.file", sound}).status, 0);
  dir.Write("c.yaml", "targets: {t: {cgroups: ['**/b', '!*/b'], bundles: scheduler}}");
  EXPECT_EQ(RunExporter({"check", "--config.file", sound}).status, 0);
}

TEST(CheckFaults, IncludeALimitThatNotOneInstanceFits) {
  const TempDir dir;
  for (const auto& [limit, status] : {std::pair{6, 1}, {7, 0}}) {
    const std::string text = absl::StrCat(
        "targets: {t: {threads: {process: a}, bundles: page-faults, max_series: ", limit, "}}");
    EXPECT_EQ(RunExporter({"check", "--config.file", dir.Write("c.yaml", text)}).status, status);
  }
}

TEST(CheckFaults, OfTheInstalledFileAreFoundWithoutNamingIt) {
  SKIP_UNLESS_ROOT();
  const TempDir etc;
  const auto with_own_etc = [&] {
    if (::unshare(CLONE_NEWNS) != 0 || ::mount("", "/", "", MS_REC | MS_PRIVATE, nullptr) != 0 ||
        ::mount(etc.path().c_str(), "/etc", "", MS_BIND, nullptr) != 0) {
      ::_exit(99);
    }
  };
  for (const char* command : {"check", "doctor"}) {
    std::filesystem::remove_all(etc / "pmu_exporter");
    const Finished bare = RunExporter({command}, with_own_etc);
    EXPECT_EQ(bare.status, 0);
    EXPECT_THAT(bare.out, HasSubstr("Configuration: the built-in one"));
    etc.Write("pmu_exporter/exporter.yaml", "targets: {t: {cpus: all, bundles: sheduler}}");
    const Finished installed = RunExporter({command}, with_own_etc);
    EXPECT_EQ(installed.status, 1);
    EXPECT_THAT(installed.err, HasSubstr("/etc/pmu_exporter/exporter.yaml:1:"));
  }
}

}  // namespace
}  // namespace testing_support
