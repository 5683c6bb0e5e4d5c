#include <gtest/gtest.h>

#include "tests/support/rig.h"

namespace exporter {
namespace {

// The sizing in docs/performance.md is worked out from these.
TEST(Sizing, TheDefaultTakesSoManySeriesAndDescriptorsForEachCpu) {
  for (const auto& [tree, series, descriptors] : {std::tuple{"skylake-sp", 31, 10},
                                                  {"icelake-sp", 31, 10},
                                                  {"sapphirerapids", 22, 7},
                                                  {"zen4", 22, 7},
                                                  {"neoverse-n1", 20, 6},
                                                  {"no-pmu", 15, 4}}) {
    testing_support::Rig rig(tree);
    rig.Configure("");
    const testing_support::Scrape scrape = rig.After(1);
    EXPECT_EQ(std::ranges::count_if(scrape.samples(),
                                    [](const auto& sample) {
                                      return sample.labels.contains("cpu") &&
                                             sample.labels.at("cpu") == "0";
                                    }),
              series)
        << tree;
    EXPECT_EQ(rig.kernel.open_count(), descriptors * scrape.Select("pmu_cpu_info").size()) << tree;
  }
}

TEST(Sizing, ACgroupTakesADescriptorForEachEventOnEachCpuAndTwoForALoneOne) {
  for (const auto& [bundles, descriptors] : {std::pair{"inst-and-clock", 2},
                                             {"[inst-and-clock, scheduler, page-faults]", 6},
                                             {"lone", 2},
                                             {"[inst-and-clock, lone]", 4}}) {
    testing_support::Rig rig("icelake-sp");
    rig.AddBundle("lone", "counters: {faults: page-faults}");
    rig.dir.Write("sys/fs/cgroup/cgroup.procs", "");
    rig.dir.Write("sys/fs/cgroup/a/cgroup.procs", "");
    rig.Configure(std::string("targets: {t: {cgroups: a, bundles: ") + bundles + "}}");
    EXPECT_EQ(rig.kernel.open_count(), descriptors * rig.kernel.online.size()) << bundles;
  }
}

}  // namespace
}  // namespace exporter
