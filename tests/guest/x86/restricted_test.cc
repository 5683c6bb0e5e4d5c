#include <gmock/gmock.h>

#include "re2/re2.h"
#include "tests/guest/guest.h"
#include "tests/support/cgroup.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

// Machines that offer less than they seem to. run.sh boots each suite with its own settings.
namespace testing_support {
namespace {

using testing::HasSubstr;

bool IsAmd(const Scrape& scrape) {
  return scrape.Has("pmu_host_info", {{"vendor", "AuthenticAMD"}});
}

// Events that take a general counter on any x86 CPU, and that the emulator counts.
std::string GeneralEvents(const std::string& name, int count) {
  std::string text = "requires: {vendor: [amd, intel]}\ncounters:\n";
  for (int i = 0; i < count; ++i)
    absl::StrAppend(&text, "  ", name, i, ": cpu/event=0xc5,config2=", name[0] * 10 + i, "/\n");
  return text;
}

// The last general counter is dead.
TEST(KvmGuest, GivesTheTrueIpcWithNoConfiguration) {
  Daemon daemon;
  daemon.Start("");
  Worker("loop", 1).Do([] { Spin(20'000'000); });
  const Scrape scrape = daemon.Metrics();
  EXPECT_EQ(scrape.Status("host", "inst-and-clock"), "ok");
  EXPECT_EQ(scrape.Status("host", "core-power"), IsAmd(scrape) ? "wrong_cpu" : "ok");
  EXPECT_NEAR(scrape.Value("pmu_cpu_ipc", {{"cpu", "1"}}), kIpc, 1e-4);
  // Beside the daemon's groups, which are on the first counters.
  for (int run = 0; run < 3; ++run) {
    EXPECT_THAT(RunExporter({"doctor"}).out,
                testing::ContainsRegex(
                    "only (3 of the PMU's 4|5 of the PMU's 6) .*nmi_watchdog=0 on the host"));
  }
}

TEST(KvmGuest, StatBesideTheDaemonIsRightOrSaysHowToFreeTheCounters) {
  Daemon daemon;
  daemon.Start("");
  const auto stat = [] {
    const Finished run =
        RunExporter({"stat", "--bundle", "inst-and-clock", "--", "spin", "200000000"});
    return run.out + run.err;
  };
  const std::string beside = stat();
  EXPECT_THAT(beside, HasSubstr("run pmu_exporter stop first"));
  EXPECT_THAT(beside, testing::Not(testing::ContainsRegex(R"(spin +[0-9]+\.)")));
  ASSERT_EQ(daemon.Command({"stop"}).status, 0);
  EXPECT_THAT(stat(), testing::ContainsRegex(R"(spin +0\.80)"));
}

TEST(KvmGuest, WithholdsOnlyWhatWouldReachTheDeadCounterThroughEveryReload) {
  Daemon daemon;
  daemon.Start(absl::StrCat(kCalm, "  first: {cpus: 1, bundles: scheduler}"));
  const int offered = IsAmd(daemon.Metrics()) ? 6 : 4;
  daemon.AddBundle("all", GeneralEvents("a", offered));
  daemon.AddBundle("split", GeneralEvents("s", offered) + "split: true\n");
  daemon.AddBundle("p", GeneralEvents("p", offered / 2));
  daemon.AddBundle("q", GeneralEvents("q", offered / 2));
  for (const auto& [targets, withheld] : std::vector<std::pair<std::string, std::string>>{
           {"t: {cpus: 1, bundles: [all, p]}", "all"},
           {"renamed: {cpus: 1, bundles: p}", ""},
           {"t: {cpus: 1, bundles: q}, renamed: {cpus: 1, bundles: p}", "p"},
           {"t: {cgroups: /, method: bpf, bundles: p}", ""},
           {"u: {cpus: 1, bundles: [q, split]}", ""}}) {
    SCOPED_TRACE(targets);
    daemon.WriteConfig(absl::StrCat(kCalm, "  {", targets, "}"));
    ASSERT_TRUE(daemon.Reload());
    Worker("loop", 1).Do([] { Spin(50'000'000); });
    const Scrape scrape = daemon.Metrics();
    for (const Scrape::Sample& status : scrape.Select("pmu_bundle_status"))
      EXPECT_EQ(status.labels.at("status"),
                status.labels.at("bundle") == withheld ? "does_not_fit" : "ok");
    std::vector<double> counts;
    for (const Scrape::Sample& sample : scrape.samples()) {
      if (RE2::FullMatch(sample.name, R"(pmu_\w+_[apqs]\d_total)")) counts.push_back(sample.value);
    }
    ASSERT_FALSE(counts.empty());
    EXPECT_GT(std::ranges::min(counts), 0.8 * std::ranges::max(counts));
  }
  daemon.AwaitLog("does_not_fit.*kernel.nmi_watchdog=0 on the host");
}

TEST(SkylakeGuest, SaysThatItCannotCountForAWholeCore) {
  Daemon daemon;
  daemon.Start(absl::StrCat(kCalm, "  t: {cpus: 0, bundles: topdown}"));
  EXPECT_EQ(daemon.Metrics().Status("t", "topdown"), "no_pmu");
  daemon.AwaitLog("whole core");
}

TEST(Lockdown, IsNamedAsTheCauseAndCgroupsCountByEvents) {
  const Cgroup cgroup("a");
  Daemon daemon;
  daemon.Start(absl::StrCat(kCalm, "  p: {processes: {pid: 1}, bundles: inst-and-clock}\n",
                            "  c: {cgroups: 'pmu-test-*', bundles: inst-and-clock}"));
  cgroup.Run([] { Spin(20'000'000); });
  const Scrape scrape = daemon.Metrics();
  EXPECT_EQ(scrape.Status("p", "inst-and-clock"), "permission");
  daemon.AwaitLog("target=p .*lockdown=confidentiality. The verifier says: .*bpf_probe_read");
  EXPECT_NEAR(scrape.Value("pmu_cgroup_ipc"), kIpc, 1e-3);
}

}  // namespace
}  // namespace testing_support
