// What users of other Prometheus exporters expect of this one.

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "pmu/base/files.h"
#include "re2/re2.h"
#include "tests/support/daemon.h"
#include "tests/support/prometheus.h"

namespace testing_support {
namespace {

using absl::StrCat;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

constexpr const char* kTwoTargets =
    "targets: {a: {cpus: 0, bundles: [scheduler, page-faults]}, b: {cpus: 0, bundles: scheduler}}";

TEST(Collect, GivesOnlyTheNamedBundlesAndTargets) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(kTwoTargets);
  const auto served = [&](const std::string& query) {
    const Scrape scrape(Get(daemon.port, "/metrics?" + query).body);
    std::vector<std::string> pairs;
    for (const auto& [name, bundle] : {std::pair{"pmu_cpu_context_switches_total", "scheduler"},
                                       {"pmu_cpu_minor_faults_total", "page-faults"}}) {
      for (const Scrape::Sample& sample : scrape.Select(name))
        pairs.push_back(StrCat(sample.labels.at("target"), " ", bundle));
    }
    EXPECT_EQ(scrape.Select("pmu_bundle_up").size(), pairs.size());
    return pairs;
  };
  EXPECT_THAT(served("collect[]=scheduler"), UnorderedElementsAre("a scheduler", "b scheduler"));
  EXPECT_THAT(served("collect[]=a"), UnorderedElementsAre("a scheduler", "a page-faults"));
  EXPECT_THAT(served("collect%5B%5D=b&collect[]=page%2dfaults"),
              UnorderedElementsAre("b scheduler", "a page-faults"));
  EXPECT_EQ(served("").size(), 3);
  const Reply mistyped = Get(daemon.port, "/metrics?collect[]=schedular");
  EXPECT_EQ(mistyped.status, 400);
  EXPECT_THAT(mistyped.body, HasSubstr("did you mean \"scheduler\""));
}

TEST(Prometheus, ChoosesBundlesByItsParams) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(kTwoTargets);
  Prometheus prometheus;
  std::string config = Prometheus::ScrapeConfig(daemon.port);
  RE2::Replace(&config, "job_name: pmu,", "\\0 params: {'collect[]': [page-faults]},");
  prometheus.Start(config);
  ASSERT_TRUE(Eventually([&] { return prometheus.Value("up") == 1; }));
  EXPECT_EQ(prometheus.Value("count(pmu_bundle_up)"), 1);
  EXPECT_EQ(prometheus.Value("pmu_bundle_up{bundle='page-faults'}"), 1);
}

}  // namespace
}  // namespace testing_support
