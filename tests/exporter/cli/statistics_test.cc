#include "exporter/cli/statistics.h"

#include <gmock/gmock.h>

#include "exporter/serve/control.h"
#include "tests/support/rig.h"

namespace exporter {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing_support::Rig;

Json Ask(Rig& rig, const ControlRequest& request) {
  return ParseJson(AnswerControl(request.Text(), rig.collector, absl::OkStatus));
}

std::string Statistics(Rig& rig, const char* span = "statistics") {
  return RenderStatistics(Ask(rig, {span}), {});
}

TEST(Statistics, OfASkylakeHostAreTheGoldenTables) {
  Rig rig("skylake-sp");
  const std::map<std::uint64_t, std::uint64_t> rates = {
      {0xc0, 5200}, {0x3c, 2600}, {0x300, 2000}, {0x728, 1820}, {0x1828, 520}, {0x2028, 260}};
  rig.kernel.per_tick = [&](const auto& event) {
    return rates.contains(event.config)
               ? rates.at(event.config) * (event.config == 0xc0 ? 1 + event.cpu : 1)
               : 70;
  };
  rig.SetKernelPackets({0, 0, 0, 0});
  rig.Configure(R"(targets:
  fw: {cpus: 0-1, packets: kernel, bundles: [inst-and-clock, core-power]}
  busy: {cpus: 2, bundles: [stalls, branch-mispred]}
  memory: {uncore: all, bundles: memory-bandwidth})");
  rig.kernel.Sleep(std::chrono::seconds(2));
  rig.SetKernelPackets({10'000, 40'000, 0, 0});
  testing_support::ExpectGolden("skylake-sp.statistics.txt", Statistics(rig));
  testing_support::ExpectGolden("skylake-sp.active.txt",
                                RenderActiveBundles(Ask(rig, {"active"}), {}));
}

TEST(Statistics, ShowZeroWithoutASign) {
  Rig rig("no-pmu");
  rig.AddBundle("signs", "counters: {f: faults}\nmetrics: {less: (f - f) * -1}");
  rig.Configure("targets: {t: {cpus: 0, bundles: signs}}");
  rig.After(1);
  EXPECT_THAT(Statistics(rig), HasSubstr(" 0.00\n"));
}

TEST(Statistics, RoundBeforeTheyChooseAPrefixAndSayWhyAMetricIsAbsent) {
  Rig rig("no-pmu");
  rig.AddBundle("big",
                "counters: {f: faults}\nmetrics: {size: 999970000 + 0 * f, cost: f / packets}");
  rig.Configure("targets: {t: {cpus: 0, bundles: [big, packet-cost]}}");
  rig.After(1);
  EXPECT_THAT(Statistics(rig), HasSubstr(" 1G\n"));
  EXPECT_THAT(Statistics(rig), ContainsRegex("No value for CPU s/Packet.*has no packet source"));
  EXPECT_THAT(Statistics(rig), Not(HasSubstr("No value for Cost")));
  EXPECT_THAT(RenderStatistics(Ask(rig, {"statistics"}), {}, true),
              HasSubstr("No value for Cost: "));
}

TEST(Statistics, SayWhyAMetricIsLeftOutOrACountIsAbsent) {
  Rig rig("no-pmu");
  rig.AddBundle("some",
                "counters: {f: faults, c: {event: cycles, optional: true}}\n"
                "metrics: {kept: f / seconds, lost: c / f}");
  rig.Configure("targets: {t: {cpus: 0-1, bundles: some}}");
  rig.After(1);
  Json status = Ask(rig, {"statistics"});
  EXPECT_THAT(RenderStatistics(status, {}), Not(HasSubstr("No value")));
  EXPECT_THAT(RenderStatistics(status, {}, true), HasSubstr("No value for Lost: c is left out"));
  const auto withhold_row = [&](int index) {
    Json& row = status["targets"][0]["bundles"][0]["tables"][0]["rows"][index];
    row["counts"][0] = row["values"][0] = nullptr;
    row["count_reasons"][0] = row["value_reasons"][0] = "gap";
    return RenderStatistics(status, {});
  };
  EXPECT_THAT(withhold_row(0), HasSubstr("No value for F or Kept in some rows: Some work went"));
  EXPECT_THAT(withhold_row(1), HasSubstr("No value for F or Kept: Some work went"));
}

TEST(Statistics, CoverTheTimeSinceStartOrResetWhileTotalsGoOn) {
  Rig rig("no-pmu");
  rig.Configure("min_interval: 0s\ntargets: {t: {cpus: 0, bundles: page-faults}}");
  rig.After(3);
  rig.kernel.Sleep(std::chrono::seconds(1));
  EXPECT_THAT(Statistics(rig, "latest"), ContainsRegex("over 1.0 s.*\n0 +1000 "));
  const auto after_a_second = [&](const char* command) {
    rig.kernel.Sleep(std::chrono::seconds(1));
    return RenderStatistics(Ask(rig, {command}), {});
  };
  after_a_second("reset");
  EXPECT_EQ(rig.After(1).Value("pmu_cpu_minor_faults_total"), 6000);
  after_a_second("stop");
  EXPECT_FALSE(rig.After(5).Has("pmu_cpu_minor_faults_total"));
  after_a_second("stop");
  EXPECT_THAT(Statistics(rig), ContainsRegex("over 2.0 s: stopped.*\n0 +2000 "));
  after_a_second("start");
  EXPECT_EQ(rig.After(1).Value("pmu_cpu_minor_faults_total"), 8000);
  EXPECT_THAT(after_a_second("statistics"), ContainsRegex("over 2.0 s\n.*\n0 +2000 "));
}

TEST(Overrides, AStopOfAllHoldsThroughASwapAndAReload) {
  Rig rig("no-pmu");
  const std::string config = "targets: {t: {cpus: 0, bundles: page-faults}}";
  rig.Configure(config);
  rig.kernel.Sleep(std::chrono::seconds(1));
  Ask(rig, {"stop"});
  Ask(rig, {"set", {"scheduler"}});
  EXPECT_EQ(rig.After(1).Status("t", "scheduler"), "stopped");
  rig.Configure(config);
  EXPECT_EQ(rig.kernel.open_count(), 0);
  Ask(rig, {"start", {"page-faults"}});
  EXPECT_EQ(rig.After(1).Status("t", "page-faults"), "ok");
}

TEST(Statistics, KeepNamesFromActingOnATerminal) {
  Rig rig("no-pmu");
  rig.AddThread(50, "app", 51, "\x1b[2J\xc2\x9b\n\xe2", 0);
  rig.AddBundle("mine",
                "description: \"\\e[31m\"\nfooter: \"\\a\"\ncounters: {f: {event: faults, title: "
                "\"\\e]0;\"}}");
  rig.Configure("targets: {t: {threads: {process: app}, bundles: mine}}");
  rig.After(1);
  EXPECT_THAT(Statistics(rig), testing::AllOf(HasSubstr(R"(app/\x1b[2J\xc2\x9b\x0a\xe2)"),
                                              Not(HasSubstr("\x1b")), Not(HasSubstr("\a"))));
}

TEST(Control, RefusesWhatIsNoRequest) {
  Rig rig("no-pmu");
  rig.Configure("");
  for (const char* text : {"", "[]", R"({"command": 1})", R"({"command": "stop", "names": 7})",
                           R"({"command": "halt"})"}) {
    EXPECT_TRUE(ParseJson(AnswerControl(text, rig.collector, absl::OkStatus)).contains("error"))
        << text;
  }
}

TEST(Statistics, NamePodsAndPutTheBusiestFirst) {
  Rig rig("no-pmu");
  const auto set = [&](const std::string& pod, char digit, int used) {
    const std::string uid(32, digit);
    rig.dir.Write(absl::StrCat("var/log/pods/shop_", pod, "_", uid, "/app/0.log"), "");
    rig.dir.Write("sys/fs/cgroup/pod" + uid + "/cgroup.procs", "");
    rig.dir.Write("sys/fs/cgroup/pod" + uid + "/cpu.stat", absl::StrCat("usage_usec ", used));
  };
  rig.dir.Write("sys/fs/cgroup/cgroup.procs", "");
  set("api", '1', 0);
  set("web", '2', 0);
  rig.Configure("targets: {t: {cgroups: 'pod*', bundles: cpu-time}}");
  set("api", '1', 100'000);
  set("web", '2', 900'000);
  rig.After(1);
  EXPECT_THAT(Statistics(rig), ContainsRegex("\nshop/web +0.90[^\n]*\nshop/api +0.10"));
}

}  // namespace
}  // namespace exporter
