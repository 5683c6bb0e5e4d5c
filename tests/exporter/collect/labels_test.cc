#include <gmock/gmock.h>

#include "exporter/cli/statistics.h"
#include "exporter/serve/status_json.h"
#include "tests/support/rig.h"

namespace exporter {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing_support::Rig;
using testing_support::Scrape;

void AddGuest(Rig& rig, int pid, const std::string& name, int cpu) {
  rig.AddThread(pid, "qemu-system-x86", pid + 1, "CPU 0/KVM", cpu);
  std::string cmdline = "qemu|-name|guest=" + name + ",debug-threads=on|";
  std::replace(cmdline.begin(), cmdline.end(), '|', '\0');
  rig.dir.Write(absl::StrCat("proc/", pid, "/cmdline"), cmdline);
}

constexpr const char* kGuests = R"(targets:
  t:
    threads: {cmdline: '.*guest=(?P<vm>[^,]+),.*', thread: 'CPU (?P<vcpu>\d+)/KVM'}
    bundles: page-faults
)";

TEST(NamedGroups, KeepTheThreadsOfTwoGuestsApart) {
  Rig rig("no-pmu");
  AddGuest(rig, 50, "web", 0);
  AddGuest(rig, 60, "a\"b\\c\nd\xff", 1);
  rig.Configure(kGuests);
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Value("pmu_thread_minor_faults_total", {{"vm", "web"}, {"vcpu", "0"}}), 1000);
  EXPECT_EQ(scrape.Value("pmu_thread_minor_faults_total", {{"vm", "a\"b\\c\nd\\xff"}}), 1000);
  EXPECT_THAT(RenderStatistics(ParseJson(StatusJson(*rig.collector.Read())), {}, false),
              HasSubstr("qemu-system-x86/CPU 0/KVM vcpu=0 vm=web"));
}

TEST(NamedGroups, OfTheKvmExampleEndAGuestsNameAtACommaOrAtTheNextOption) {
  Rig rig("no-pmu");
  AddGuest(rig, 50, "my web", 0);
  AddGuest(rig, 60, "db|-S|-object|secret", 1);
  rig.Configure(pmu::ReadFile(PMU_SOURCE_DIR "/config/examples/kvm.yaml").value());
  const Scrape scrape = rig.After(1);
  EXPECT_TRUE(scrape.Has("pmu_thread_context_switches_total", {{"vm", "my web"}}));
  EXPECT_TRUE(scrape.Has("pmu_thread_context_switches_total", {{"vm", "db"}}));
}

TEST(NamedGroups, ThatMatchNothingGiveNoLabel) {
  Rig rig("no-pmu");
  rig.AddThread(50, "app", 51, "rx", 0);
  rig.AddThread(50, "app", 52, "tx-3", 1);
  rig.Configure(
      R"(targets: {t: {threads: {thread: '.x(-(?P<queue>\d))?'}, bundles: page-faults}})");
  const Scrape scrape = rig.After(1);
  EXPECT_TRUE(scrape.Has("pmu_thread_minor_faults_total", {{"thread", "tx-3"}, {"queue", "3"}}));
  EXPECT_FALSE(scrape.Select("pmu_thread_minor_faults_total", {{"thread", "rx"}})
                   .at(0)
                   .labels.contains("queue"));
}

TEST(FixedLabels, AreOnEachSeriesOfTheirTargetAndAChangeRestartsNoTotal) {
  Rig rig("no-pmu");
  rig.SetKernelPackets({1, 1});
  const auto configure = [&](const std::string& team) {
    rig.Configure("targets: {t: {cpus: 0, packets: kernel, bundles: page-faults, labels: {team: " +
                  team + ", rack: 7}}, other: {cpus: 1, bundles: page-faults}}");
  };
  configure("net");
  const Scrape scrape = rig.After(1);
  for (const auto& sample : scrape.samples()) {
    const bool is_of_t = sample.labels.contains("target") && sample.labels.at("target") == "t";
    EXPECT_EQ(sample.labels.contains("team"), is_of_t) << sample.name;
  }
  configure(R"("a\"b")");
  EXPECT_EQ(rig.After(1).Value("pmu_cpu_minor_faults_total", {{"team", "a\"b"}, {"rack", "7"}}),
            2000);
}

std::string FaultOf(const std::string& keys) {
  return std::string(
      ParseConfig("e.yaml", "targets:\n  t:\n    bundles: topdown\n" + keys).status().message());
}

TEST(Labels, ThatCollideAreRefusedWithTheirLine) {
  for (const auto& [keys, fault] : std::vector<std::pair<std::string, std::string>>{
           {"cpus: all\n    labels: {cpu: x}", "collides with a built-in"},
           {"cpus: all\n    labels: {target: x}", "collides with a built-in"},
           {"cpus: all\n    labels: {status: x}", "collides with a built-in"},
           {"cgroups: a\n    labels: {pod: x}", "collides with a built-in"},
           {"cpus: all\n    labels: {category: x}", "of the bundle \"topdown\""},
           {"threads: {thread: '(?P<vm>.*)'}\n    labels: {vm: x}", "another label"},
           {"cpus: all\n    labels: {my-team: x}", "did you mean \"my_team\""},
           {"cpus: all\n    labels: {__name__: x}", "snake_case"},
           {"cpus: all\n    labels: {team: }", "1 to 1024 bytes"},
           {"cpus: all\n    labels: [team]", "expected a map"}}) {
    EXPECT_THAT(FaultOf("    " + keys), testing::AllOf(HasSubstr("e.yaml:5:"), HasSubstr(fault)));
  }
}

TEST(NamedGroups, ThatCollideInAFileOfTheFirstReleaseAreLeftOut) {
  const std::string text =
      "targets:\n  t: {threads: {thread: '(?P<thread>w).*'}, bundles: page-faults}";
  EXPECT_THAT(ParseConfig("e.yaml", text).value().dead_selectors,
              ElementsAre(testing::AllOf(HasSubstr("e.yaml:2:"), HasSubstr("collides"))));
  Rig rig("no-pmu");
  rig.AddThread(50, "app", 51, "worker", 0);
  rig.Configure(text);
  EXPECT_EQ(rig.After(1).Value("pmu_thread_minor_faults_total", {{"thread", "worker"}}), 1000);
}

TEST(FixedLabels, KeepOutABundleThatHasThemToo) {
  Rig rig("skylake-sp");
  rig.Configure("targets: {t: {cpus: 0, bundles: scheduler, labels: {category: x}}}");
  EXPECT_THAT(std::string(rig.collector.SetBundles({"topdown"}, "").message()),
              HasSubstr("collides"));
}

TEST(BundleProblem, HasOneLabelCauseAlthoughTheTargetHasItsOwn) {
  Rig rig("no-pmu");
  rig.Configure(
      "targets: {t: {cpus: 0, labels: {cause: charity, site: a}, bundles: inst-and-clock}}");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(
      scrape.Select("pmu_bundle_problem").at(0).labels,
      (testing_support::LabelMap{
          {"target", "t"}, {"site", "a"}, {"bundle", "inst-and-clock"}, {"cause", "no_pmu"}}));
  EXPECT_TRUE(scrape.Has("pmu_bundle_up", {{"cause", "charity"}}));
}

}  // namespace
}  // namespace exporter
