#include <gmock/gmock.h>
#include <sched.h>
#include <sys/mount.h>

#include <list>

#include "absl/strings/str_cat.h"
#include "tests/support/daemon.h"
#include "tests/support/prometheus.h"
#include "tests/support/workload.h"

namespace testing_support {
namespace {

std::string OwnThreads(const std::string& bundles) {
  return absl::StrCat(kEager, "targets: {t: {threads: {pid: ", ::getpid(), "}, bundles: [", bundles,
                      "]}}");
}

TEST(KnownWork, NewPagesAreFaultsOfThatThreadAlone) {
  SKIP_UNLESS_ROOT();
  Worker toucher("toucher");
  const Worker bystander("bystander");
  Daemon daemon;
  daemon.Start(OwnThreads("page-faults"));
  toucher.Do([] { TouchNewPages(10'000); });
  const Scrape scrape = daemon.Metrics();
  EXPECT_NEAR(scrape.Value("pmu_thread_minor_faults_total", {{"thread", "toucher"}}), 10'000, 100);
  EXPECT_EQ(scrape.Value("pmu_thread_minor_faults_total", {{"thread", "bystander"}}), 0);
}

// A large process is listed again only if the end of the kernel's list has changed.
TEST(KnownWork, AThreadThatTakesAnothersPlaceAmongManyIsFound) {
  SKIP_UNLESS_ROOT();
  std::list<Worker> workers;
  for (int i = 0; i < 30; ++i) workers.emplace_back("old");
  Daemon daemon;
  daemon.Start(OwnThreads("page-faults"));
  for (const int place : {0, 15, 29}) {
    const std::string name = absl::StrCat("new", place);
    daemon.process->Signal(SIGSTOP);
    workers.erase(std::next(workers.begin(), place));
    Worker& worker = workers.emplace_back(name);
    daemon.process->Signal(SIGCONT);
    daemon.AwaitSeries("pmu_thread_minor_faults_total", {{"thread", name}});
    worker.Do([] { TouchNewPages(1000); });
    EXPECT_NEAR(daemon.Metrics().Value("pmu_thread_minor_faults_total", {{"thread", name}}), 1050,
                50);
  }
}

// By the kernel's own count, whose rows are the online CPUs in order.
double PacketsOfCpu(int cpu) {
  return std::stoul(
      RunToEnd({"sed", "-n", absl::StrCat(cpu + 1, "p"), "/proc/net/softnet_stat"}).out, nullptr,
      16);
}

TEST(KnownWork, DatagramsArePacketsOfTheSendingCpu) {
  SKIP_UNLESS_ROOT();
  Worker sender("sender", LastCpu());
  Daemon daemon;
  daemon.AddBundle("mine", "counters: {time: cpu-clock}\nmetrics: {seen: packets}");
  const double before = PacketsOfCpu(LastCpu());
  // Which CPUs are watched must not depend on where the exporter may run.
  daemon.Start("targets: {t: {cpus: all, packets: kernel, bundles: mine}}",
               [] { PinTo(::sched_getcpu()); });
  sender.Do([] { SendDatagrams(20'000); });
  const Scrape scrape = daemon.Metrics();
  const LabelMap cpu = {{"cpu", absl::StrCat(LastCpu())}};
  // Other traffic may pass the same CPU.
  EXPECT_THAT(scrape.Value("pmu_cpu_packets_total", cpu),
              testing::AllOf(testing::Ge(20'000), testing::Le(PacketsOfCpu(LastCpu()) - before)));
  EXPECT_EQ(scrape.Value("pmu_cpu_seen", cpu), scrape.Value("pmu_cpu_packets_total", cpu));
  EXPECT_EQ(scrape.Select("pmu_cpu_time_total").size(), ::sysconf(_SC_NPROCESSORS_ONLN));
}

TEST(KnownWork, ATracepointCountsInAGroupOfSeveralSources) {
  SKIP_UNLESS_ROOT();
  Worker sleeper("sleeper");
  Daemon daemon;
  daemon.AddBundle("mine", "counters: {time: task-clock, traced: 'sched:sched_switch', plain: cs}");
  daemon.Start(OwnThreads("mine, packet-cost"), MountTracefs);
  sleeper.Do([] {
    for (int i = 0; i < 200; ++i) ::usleep(1000);
  });
  const Scrape scrape = daemon.Metrics();
  const double traced = scrape.Value("pmu_thread_traced_total", {{"thread", "sleeper"}});
  EXPECT_GE(traced, 190);
  EXPECT_NEAR(traced, scrape.Value("pmu_thread_plain_total", {{"thread", "sleeper"}}), 1);
}

TEST(Lifetimes, ThreadsComeAndGoAndDescriptorsReturn) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(absl::StrCat("linger: 200ms\n", kEager,
                            "targets: {t: {threads: {thread: 'brief-.*'}, bundles: page-faults}}"));
  EXPECT_EQ(daemon.Metrics().Status("t", "page-faults"), "no_match");
  std::list<Worker> workers;
  for (int i = 0; i < 100; ++i) workers.emplace_back(absl::StrCat("brief-", i));
  daemon.Await([](const Scrape& scrape) {
    return scrape.Select("pmu_thread_minor_faults_total").size() == 100;
  });
  EXPECT_EQ(daemon.PerfDescriptors(), 200);
  workers.clear();
  daemon.AwaitStatus("t", "page-faults", "no_match");
  daemon.Await([](const Scrape& scrape) { return !scrape.Has("pmu_thread_minor_faults_total"); });
  EXPECT_TRUE(Eventually([&] { return daemon.PerfDescriptors() == 0; }));
}

TEST(Prometheus, ScrapesOddNamesAndAnswersInPromQl) {
  SKIP_UNLESS_ROOT();
  Worker odd("q\"b\\n\n\xe2\x82");
  Daemon daemon;
  daemon.Start(
      absl::StrCat(kEager, "raw_counts: true\ntargets:\n  t: {threads: {pid: ", ::getpid(),
                   "}, bundles: [page-faults, packet-cost]}\n"
                   "  host: {cpus: all, packets: kernel, bundles: [inst-and-clock, scheduler]}"));
  Prometheus prometheus;
  prometheus.Start(Prometheus::ScrapeConfig(daemon.port));
  ASSERT_TRUE(Eventually([&] { return prometheus.Value("up") == 1; }, 30));
  odd.Do([] { TouchNewPages(10'000); });
  const std::string series = R"(pmu_thread_minor_faults_total{thread="q\"b\\n\n\\xe2\\x82"}[5m])";
  const std::string rise =
      absl::StrCat("max_over_time(", series, ") - min_over_time(", series, ")");
  ASSERT_TRUE(Eventually([&] { return prometheus.Value(rise) >= 10'000; }));
  EXPECT_NEAR(prometheus.Value(rise), 10'000, 100);

  const std::string body = daemon.dir.Write("metrics", daemon.Metrics().text());
  const Finished lint = RunToEnd({"sh", "-c", "promtool check metrics < " + body});
  EXPECT_EQ(lint.status, 0) << lint.err;
}

}  // namespace
}  // namespace testing_support
