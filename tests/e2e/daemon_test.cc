#include "tests/support/daemon.h"

#include <gmock/gmock.h>

#include <set>

#include "absl/strings/str_cat.h"
#include "pmu/base/files.h"
#include "tests/support/workload.h"

namespace testing_support {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

TEST(Http, ServesItsRoutesAndChangesNothing) {
  Daemon daemon;
  daemon.Start("");
  EXPECT_EQ(Get(daemon.port, "/-/healthy").status, 200);
  EXPECT_EQ(Get(daemon.port, "/-/ready").status, 200);
  EXPECT_EQ(Get(daemon.port, "/etc/passwd").status, 404);
  EXPECT_EQ(Request(daemon.port, "POST", "/-/reload").status, 405);
  EXPECT_EQ(Request(daemon.port, "HEAD", "/metrics").body, "");
  const Reply reply = Get(daemon.port, "/metrics?x=1");
  EXPECT_THAT(reply.head, HasSubstr("Content-Type: text/plain; version=0.0.4"));
  EXPECT_THAT(reply.head, testing::Not(HasSubstr("Access-Control")));
  EXPECT_EQ(Scrape(reply.body).Select("pmu_bundle_status").size(), 5);
}

TEST(Http, CompressesWhenAsked) {
  Daemon daemon;
  daemon.Start("min_interval: 1h\ntargets: {t: {cpus: all, bundles: scheduler}}");
  const Reply reply = Request(daemon.port, "GET", "/metrics", "Accept-Encoding: gzip\r\n");
  EXPECT_THAT(reply.head, HasSubstr("Content-Encoding: gzip"));
  EXPECT_EQ(RunToEnd({"gzip", "-dc", daemon.dir.Write("body.gz", reply.body)}).out,
            Get(daemon.port, "/metrics").body);
}

TEST(Start, FailsClearlyOnABusyPortOrABadFile) {
  Daemon daemon;
  daemon.Start("");
  const Finished second =
      RunExporter({absl::StrCat("--web.listen-address=127.0.0.1:", daemon.port)});
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, HasSubstr("in use"));
  const std::string bad = daemon.dir.Write("bad.yaml", "windw: 1s\n");
  for (const Finished& run :
       {RunExporter({"--config.file", bad}), RunExporter({"check", "--config.file", bad}),
        RunExporter({"--config.file", bad, "check"})}) {
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.err, testing::StartsWith(bad + ":1:1: "));
  }
}

TEST(Start, NamesEveryThread) {
  Daemon daemon;
  daemon.Start(
      "probe_socket: p.sock\ntargets: {t: {regions: {process: none}, bundles: scheduler}}");
  const std::string tasks = absl::StrCat("/proc/", daemon.process->pid(), "/task/");
  std::multiset<std::string> names;
  const std::multiset<std::string> expected = {"pmu_exporter",  "pmu-accept", "pmu-control",
                                               "pmu-discovery", "pmu-http",   "pmu-log",
                                               "pmu-probes",    "pmu-reload"};
  const pmu::UniqueFd client = Connect(daemon.port);
  // A thread names itself, a moment after it starts.
  Eventually([&] {
    names.clear();
    for (const std::string& tid : pmu::ListDirectory(tasks))
      names.insert(pmu::ReadValue(tasks + tid + "/comm"));
    return names == expected;
  });
  EXPECT_EQ(names, expected);
}

TEST(Start, WithoutPrivilegeSaysWhatIsMissing) {
  if (pmu::ReadNumber("/proc/sys/kernel/perf_event_paranoid", 0) < 1)
    GTEST_SKIP() << "anyone may count here";
  Daemon daemon;
  daemon.Start("", BecomeNobody);
  EXPECT_EQ(daemon.Metrics().Status("host", "scheduler"), "permission");
  EXPECT_THAT(daemon.log(), ContainsRegex("bundle=scheduler status=permission .*setcap"));
}

TEST(Doctor, AgreesWithTheDaemonOnTheThreadsOfAnotherUser) {
  SKIP_UNLESS_ROOT();
  const Worker worker("of-root");
  Daemon daemon;
  daemon.Start("targets: {t: {threads: {thread: of-root}, bundles: page-faults}}", BecomeNobody);
  EXPECT_EQ(daemon.Metrics().Status("t", "page-faults"), "permission");
  EXPECT_THAT(
      RunExporter({"doctor", "--config.file", daemon.dir / "exporter.yaml"}, BecomeNobody).out,
      HasSubstr("page-faults on t (permission)"));
}

TEST(Doctor, TakesTheConfigurationOfTheRunningDaemon) {
  Daemon daemon;
  daemon.Start("targets: {mine: {threads: {thread: none}, bundles: page-faults}}");
  EXPECT_THAT(daemon.Command({"doctor"}).out, HasSubstr("Target mine"));
}

TEST(Check, FailsOnAnUnknownEventAndWithStrictOnTheWrongCpu) {
  Daemon files;
  files.AddBundle("typo", "counters:\n  f: page-fautls\n");
  const Finished typo = RunExporter(
      {"check", "--config.file", files.WriteConfig("targets: {t: {cpus: all, bundles: typo}}")});
  EXPECT_EQ(typo.status, 1);
  EXPECT_THAT(typo.err, ContainsRegex("typo.yaml:2:6: .*did you mean \"page-faults\""));
  EXPECT_EQ(typo.out,
            "typo on t: unknown_event\nConfiguration: " + (files.dir / "exporter.yaml") + "\n");
  files.AddBundle("typo", "counters:\n  c: cs:u\n");
  EXPECT_THAT(RunExporter({"check", "--config.file", files.dir / "exporter.yaml"}).err,
              ContainsRegex("typo.yaml:2:6: .*only in the kernel"));
  EXPECT_EQ(RunExporter({"check", "--cpu", "sapphirerapids"}).status, 0);
  EXPECT_EQ(RunExporter({"check", "--cpu", "sapphirerapids", "--strict"}).status, 1);
  EXPECT_EQ(RunExporter({"check", "--cpu", "GenuineIntel-6-55-7", "--strict"}).status, 0);
  files.AddBundle(
      "wide",
      "requires: {vendor: intel}\ncounters: {p: r11, q: r12, r: r13, t: r14, u: r15, v: cycles}");
  const std::string wide = files.WriteConfig("targets: {t: {cpus: all, bundles: wide}}");
  EXPECT_THAT(RunExporter({"check", "--config.file", wide, "--cpu", "skylake-sp"}).out,
              HasSubstr("does_not_fit"));
  EXPECT_EQ(RunExporter({"check", "--config.file", wide, "--cpu", "icelake-sp", "--strict"}).status,
            0);
}

TEST(Reload, TakesAGoodEditAndIgnoresABrokenOne) {
  SKIP_UNLESS_ROOT();
  Worker worker("edited");
  Daemon daemon;
  daemon.AddBundle("mine", "counters: {minor: minor-faults}");
  daemon.Start(absl::StrCat(kEager, "targets: {t: {threads: {thread: edited}, bundles: mine}}"));
  worker.Do([] { TouchNewPages(3000); });
  daemon.AddBundle("mine",
                   "counters: {minor: minor-faults, all: faults}\nmetrics: {share: minor / all}");
  ASSERT_TRUE(daemon.Reload());
  worker.Do([] { TouchNewPages(1000); });
  daemon.AddBundle("mine", "counters: {minor: minor-faults}\nmetrics: {share: minor / nothing}");
  ASSERT_FALSE(daemon.Reload());
  const Scrape scrape = daemon.Metrics();
  EXPECT_NEAR(scrape.Value("pmu_thread_minor_total"), 4000, 40);
  EXPECT_NEAR(scrape.Value("pmu_thread_all_total"), 1000, 10);
  EXPECT_NEAR(scrape.Value("pmu_thread_share"), 1, 0.01);
  EXPECT_EQ(scrape.Value("pmu_exporter_config_last_reload_successful"), 0);
  EXPECT_THAT(daemon.log(), HasSubstr("mine.yaml:2:26"));
}

}  // namespace
}  // namespace testing_support
