#include <gmock/gmock.h>
#include <sys/resource.h>

#include <list>

#include "absl/strings/str_cat.h"
#include "pmu/perf/descriptor_budget.h"
#include "tests/support/crowd.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

namespace testing_support {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

std::string Repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

void CapMemoryAndTime() {
  const rlimit seconds{10, 10};
  ::setrlimit(RLIMIT_CPU, &seconds);
  const rlimit bytes{256 << 20, 256 << 20};
  if (!ProgramsHaveAsan()) ::setrlimit(RLIMIT_AS, &bytes);  // ASan maps terabytes.
}

TEST(Limits, AreRefusedClearlyUnderACapOnMemoryAndTime) {
  std::string bomb = "x-0: &a0 [x, x]\n";
  std::string counters = "counters:\n";
  for (int i = 1; i < 60; ++i)
    absl::StrAppend(&bomb, "x-", i, ": &a", i, " [*a", i - 1, ", *a", i - 1, "]\n");
  for (int i = 0; i < 2000; ++i) absl::StrAppend(&counters, "  c", i, ": cs\n");
  for (const auto& [text, said] : std::vector<std::pair<std::string, std::string>>{
           {Repeated("# padding\n", 5'000'000), "limit of 256 KiB"},
           {"x-a: " + Repeated("[", 100'000), "nested deeper"},
           {"x-a: [" + Repeated("a,", 130'000) + "]", "\"counters\" is missing"},
           {bomb, "aliases"},
           {"x-a: &a [*a]", "alias"},
           {",", "stray"},
           {counters, "more than 1024 counters"},
           {"counters: {a: cs}\nmetrics: {x: " + Repeated("a+", 50'000) + "a}",
            "limit of 2000 bytes"},
           {"counters: {a: cs}\nmetrics: {x: " + Repeated("(", 1900) + "a}", "bad formula"}}) {
    Daemon files;
    files.AddBundle("big", text);
    const Finished run = RunExporter(
        {"check", "--config.file", files.WriteConfig("targets: {t: {cpus: all, bundles: big}}")},
        CapMemoryAndTime);
    EXPECT_EQ(run.status, 1) << said;
    EXPECT_THAT(run.err.substr(0, 500),
                testing::AllOf(ContainsRegex("big.yaml:[0-9]+:[0-9]+: "), HasSubstr(said)));
  }
  EXPECT_THAT(RunExporter({"check", "--config.file", "/dev/zero"}, CapMemoryAndTime).err,
              HasSubstr("limit"));
}

TEST(Limits, TheDeepestFormulasFitTheStackOfAScrape) {
  SKIP_UNLESS_ROOT();
  std::string bundle = "counters: {f: faults}\nterms:\n  t0: f * 0\n";
  for (int i = 1; i <= 500; ++i) absl::StrAppend(&bundle, "  t", i, ": t", i - 1, " + 1\n");
  absl::StrAppend(&bundle, "metrics: {deep: '", std::string(990, '('), "t500",
                  std::string(990, ')'), "'}\n");
  Daemon daemon;
  daemon.AddBundle("deep", bundle);
  daemon.Start("targets: {t: {cpus: 0, bundles: deep}}");
  EXPECT_EQ(daemon.AwaitSeries("pmu_cpu_deep").Value("pmu_cpu_deep"), 500);
  EXPECT_EQ(Get(daemon.port, "/api/v1/status").status, 200);
}

TEST(Descriptors, AtTheHardLimitWhatFitsCountsAndAllElseWorks) {
  SKIP_UNLESS_ROOT();
  std::list<Worker> workers;
  for (int i = 0; i < 200; ++i) workers.emplace_back(absl::StrCat("many-", i));
  Daemon daemon;
  daemon.Start(
      absl::StrCat(kEager, "targets: {t: {threads: {thread: 'many-.*'}, bundles: page-faults}}"),
      [] {
        const rlimit limit{32, 400};
        ::setrlimit(RLIMIT_NOFILE, &limit);
      });
  const RudeCrowd crowd(daemon.port, 50);
  EXPECT_EQ(daemon.Metrics().Select("pmu_thread_minor_faults_total").size(), 104);
  EXPECT_THAT(
      daemon.log(),
      ContainsRegex(
          "status=partial reason=.96 of 200 instances are missing .fd_limit.*limit of 400"));
  daemon.WriteConfig(absl::StrCat(
      kEager, "targets: {t: {threads: {thread: 'many-19.'}, bundles: [scheduler, page-faults]}}"));
  EXPECT_EQ(daemon.Command({"reload"}).status, 0);
  EXPECT_EQ(daemon.AwaitStatus("t", "scheduler", "ok").Select("pmu_thread_migrations_total").size(),
            10);
}

}  // namespace
}  // namespace testing_support
