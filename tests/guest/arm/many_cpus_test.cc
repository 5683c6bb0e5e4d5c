#include <gmock/gmock.h>

#include "tests/bench/measure.h"
#include "tests/support/cgroup.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

namespace testing_support {
namespace {

TEST(ManyCpus, AllSixtyFourCountAndEachGetsItsOwnWork) {
  Worker loop("loop", 63);
  Daemon daemon;
  daemon.Start("");
  loop.Do([] { TouchNewPages(5000), Spin(50'000'000); });
  const Scrape scrape = daemon.Metrics();
  for (const char* name :
       {"pmu_cpu_info", "pmu_cpu_instructions_total", "pmu_cpu_context_switches_total"}) {
    EXPECT_EQ(scrape.Select(name).size(), 64) << name;
  }
  EXPECT_EQ(scrape.Status("host", "inst-and-clock"), "ok");
  EXPECT_GT(scrape.Value("pmu_cpu_instructions_total", {{"cpu", "63"}}), 100e6);
  EXPECT_NEAR(scrape.Value("pmu_cpu_minor_faults_total", {{"cpu", "63"}}), 5000, 500);
  EXPECT_LT(scrape.Value("pmu_cpu_minor_faults_total", {{"cpu", "62"}}), 1000);
  EXPECT_EQ(daemon.PerfDescriptors(), 64 * 6);
  // For docs/performance.md.
  absl::PrintF("64 CPUs: %d series in %d bytes, %d with gzip; %.0f descriptors; %.1f MB\n",
               scrape.samples().size(), scrape.text().size(),
               Request(daemon.port, "GET", "/metrics", "Accept-Encoding: gzip\r\n").body.size(),
               scrape.Value("pmu_exporter_open_descriptors"), Megabytes(*daemon.process));
}

// This is the last test of its boot, since version 1 takes the perf_event controller from
// version 2.
TEST(ManyCpus, BpfCountsCgroupsOfVersion1AndFollowsARename) {
  const std::string root = "/sys/fs/cgroup/perf_event";
  ASSERT_EQ(
      RunToEnd({"sh", "-c",
                "mount -t tmpfs t /sys/fs/cgroup && mkdir $0 && mount -t cgroup -o perf_event c $0",
                root})
          .status,
      0);
  Daemon daemon;
  daemon.Start(
      "min_interval: 0s\ntargets: {t: {cgroups: 'pmu-test-*', method: bpf, bundles: page-faults}}");
  const Cgroup cgroup("a");
  Cgroup(cgroup, "child").Run([] { PinTo(LastCpu()), TouchNewPages(5000); });
  EXPECT_NEAR(daemon.Metrics().Value("pmu_cgroup_minor_faults_total"), 5050, 50);
  EXPECT_EQ(daemon.PerfDescriptors(), 4 * (LastCpu() + 1));
  ASSERT_EQ(::rename(cgroup.path.c_str(), (root + "/pmu-test-renamed").c_str()), 0);
  daemon.AwaitSeries("pmu_cgroup_minor_faults_total", {{"cgroup", "pmu-test-renamed"}});
}

}  // namespace
}  // namespace testing_support
