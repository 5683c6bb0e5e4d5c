#include <gmock/gmock.h>

#include <list>

#include "absl/strings/str_replace.h"
#include "re2/re2.h"
#include "tests/support/cpu_load.h"
#include "tests/support/daemon.h"
#include "tests/support/prometheus.h"

// Three incidents on one host at once, in real cgroups, with a real Prometheus and the shipped
// rules. Each query of the guide must name its own.
namespace testing_support {
namespace {

std::string QueryOfGuide(const std::string& incident) {
  std::string query;
  EXPECT_TRUE(
      RE2::PartialMatch(pmu::ReadFile(PMU_SOURCE_DIR "/docs/guides/noisy-neighbour.md").value(),
                        "(?s)<!-- incident: " + incident + " -->\n```promql\n(.*?)```", &query));
  return query;
}

class Incidents : public testing::Test {
 protected:
  void SetUp() override { SKIP_UNLESS_ROOT(); }

  const CpuCgroup& AddPod(const std::string& name_space, const std::string& pod) {
    const std::string uid(32, static_cast<char>('1' + pods.size()));
    daemon.dir.Write(absl::StrCat("var/log/pods/", name_space, "_", pod, "_", uid, "/app/0.log"),
                     "");
    return pods.try_emplace(pod, "pod" + uid).first->second;
  }

  static std::function<void()> Serve(int pages, int calls) {
    return [=] {
      TouchNewPages(pages);
      for (int i = 0; i < calls; ++i) ::getppid();
      ::usleep(10'000);
    };
  }

  void AwaitScrapes(int count) const {
    ASSERT_TRUE(
        Eventually([&] { return prometheus.Value("count_over_time(up[5m])") >= count; }, 60));
  }

  // The values of two labels for each series.
  std::vector<std::string> Answer(const std::string& query, const char* first,
                                  const char* second) const {
    std::vector<std::string> rows;
    for (const nlohmann::json& series : prometheus.Query(query))
      rows.push_back(series["metric"].value(first, "") + " " + series["metric"].value(second, ""));
    return rows;
  }

  std::map<std::string, CpuCgroup> pods;
  Daemon daemon;
  Prometheus prometheus;
};

TEST_F(Incidents, AreEachToldApartByOneQueryOfTheGuide) {
  // Many tasks bring a rate over five minutes past the query's floor within seconds.
  std::list<CpuLoad> web;
  AddPod("shop", "web");
  for (int i = 0; i < 10; ++i) web.emplace_back(pods.at("web"), "web", LastCpu());
  const CpuLoad cruncher(AddPod("batch", "cruncher"), "cruncher", LastCpu());
  const CpuLoad checkout(AddPod("shop", "checkout"), "checkout", 0);
  const CpuLoad steady(AddPod("shop", "api-7c8b47ccd9-q4stl"), "api", 0, Serve(100, 100));
  const CpuLoad before(AddPod("shop", "search-9b9896f9c-bknhn"), "search", 0, Serve(20, 20));
  const CpuLoad after(AddPod("shop", "search-745994b87c-wzdfc"), "search", 0, Serve(400, 400));
  pods.at("cruncher").SetWeight(10);
  pods.at("checkout").SetWeight(10);
  pods.at("checkout").LimitTo(0.1);
  daemon.Start(absl::StrCat(kEager, "targets: {pods: {cgroups: '", Cgroup::Prefix(),
                            "*', bundles: [cpu-time, cpu-neighbours, page-faults, syscalls]}}"),
               MountTracefs, {"--path.rootfs", daemon.dir / ""});
  prometheus.Start(absl::StrCat(
      absl::StrReplaceAll(Prometheus::ScrapeConfig(daemon.port), {{": 1s", ": 250ms"}}),
      "rule_files: [" PMU_SOURCE_DIR "/deploy/prometheus/rules.yaml]\n"));
  steady.Begin();
  before.Begin();
  AwaitScrapes(32);
  const double calm_until = SecondsOf(CLOCK_REALTIME);
  for (const char* incident : {"limit", "neighbour"})
    EXPECT_THAT(prometheus.Query(QueryOfGuide(incident)), testing::IsEmpty());

  before.Pause();
  for (const CpuLoad* load : {&cruncher, &checkout, &after}) load->Begin();
  for (const CpuLoad& load : web) load.Begin();
  AwaitScrapes(48);
  EXPECT_THAT(Answer(QueryOfGuide("neighbour"), "workload", "culprit"),
              testing::ElementsAre("shop/web batch/cruncher"));
  EXPECT_THAT(Answer(QueryOfGuide("limit"), "workload", "target"),
              testing::ElementsAre("shop/checkout pods"));
  const int since = static_cast<int>(1000 * (SecondsOf(CLOCK_REALTIME) - calm_until));
  const std::string release = absl::StrReplaceAll(
      QueryOfGuide("release"), {{"offset 1h", absl::StrCat("offset ", since, "ms")},
                                {"offset 65m", absl::StrCat("offset ", since + 1000, "ms")}});
  EXPECT_THAT(Answer(release, "app", "kind"),
              testing::UnorderedElementsAre("shop/search minor_faults", "shop/search syscalls"));
}

}  // namespace
}  // namespace testing_support
