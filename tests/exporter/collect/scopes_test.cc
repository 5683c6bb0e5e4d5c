#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "exporter/discover/cgroups/cgroup_labels.h"
#include "tests/support/rig.h"

namespace exporter {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing_support::Rig;
using testing_support::Scrape;

TEST(Hybrid, EachKindOfCoreUsesItsOwnPmuAndCodes) {
  Rig rig("alderlake");
  rig.Configure("targets: {t: {cpus: all, bundles: [branch-mispred]}}");
  EXPECT_EQ(rig.kernel.GroupsOn(3).at(0).at(2).type, 4);
  EXPECT_EQ(rig.kernel.GroupsOn(3).at(0).at(2).config, 0x20c4);
  EXPECT_EQ(rig.kernel.GroupsOn(4).at(0).at(2).type, 10);
  EXPECT_EQ(rig.kernel.GroupsOn(4).at(0).at(2).config, 0xc0c4);
  EXPECT_TRUE(
      rig.After(1).Has("pmu_cpu_branches_total", {{"cpu", "4"}, {"core_type", "efficiency"}}));
}

TEST(Uncore, HasAnInstanceForEachUnitAndCpuWithTheKernelsScale) {
  Rig rig("sapphirerapids");
  rig.kernel.per_tick = [](const auto& event) { return event.config == 0xcf05 ? event.type : 4; };
  rig.Configure("targets: {m: {uncore: all, bundles: [memory-bandwidth, c-states]}}");
  const Scrape scrape = rig.After(2);
  EXPECT_EQ(scrape.Select("pmu_uncore_memory_read_bytes_total").size(), 2);
  const testing_support::LabelMap second = {
      {"unit", "uncore_imc_1"}, {"socket", "0"}, {"cpu", "0"}};
  EXPECT_EQ(scrape.Value("pmu_uncore_memory_read_bytes_total", second), 31 * 2000 * 64);
  EXPECT_EQ(scrape.Sum("pmu_uncore_memory_bytes_per_second", {{"direction", "write"}}),
            2 * 4000 * 64);
  EXPECT_EQ(scrape.Select("pmu_uncore_core_c6_ticks_total", {{"unit", "cstate_core"}}).size(), 2);
  EXPECT_FALSE(scrape.Has("pmu_uncore_core_c6_ticks_total", {{"unit", "cstate_pkg"}}));
}

TEST(Uncore, ABundleWithoutAUnitSaysWhyBesideOneThatCounts) {
  Rig rig("skylake-client");
  rig.AddBundle("core", "counters: {c: cycles}");
  rig.Configure(R"(targets:
  m: {uncore: all, bundles: [memory-bandwidth, energy, core]}
  other: {uncore: "uncore_*", bundles: energy})");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Status("m", "energy"), "ok");
  EXPECT_EQ(scrape.Status("m", "memory-bandwidth"), "no_pmu");
  EXPECT_THAT(rig.Message("m", "core"), HasSubstr("cpus: all"));
  EXPECT_EQ(scrape.Status("other", "energy"), "no_match");
}

std::vector<std::string> CgroupsOf(const Scrape& scrape) {
  std::vector<std::string> paths;
  for (const auto& sample : scrape.Select("pmu_cgroup_minor_faults_total")) {
    paths.push_back(sample.labels.at("cgroup"));
  }
  return paths;
}

TEST(Cgroups, AreFoundByGlobsInEachHierarchyAndNeverCountedTwice) {
  for (const std::string root :
       {"sys/fs/cgroup/", "sys/fs/cgroup/unified/", "sys/fs/cgroup/perf_event/"}) {
    Rig rig("no-pmu");
    for (const char* path : {"", "s/a.service/", "s/a.service/b.service/", "s/c\\x2dd.service/",
                             "s/e.scope/", "k/q/r/pod1/"}) {
      rig.dir.Write(absl::StrCat(root, path, "cgroup.procs"), "");
    }
    for (const int cpu : {0, 1})
      rig.kernel.running_cgroups[cpu] = rig.dir / (root + "s/a.service/b.service");
    rig.Configure(R"(targets: {t: {bundles: page-faults, cgroups:
      ["/s/*.service", "s/*/*", "s/a.service", "/sys/fs/cgroup/**/pod*"]}})");
    const Scrape scrape = rig.After(1);
    EXPECT_THAT(CgroupsOf(scrape), ElementsAre("k/q/r/pod1", "s/a.service", "s/c\\x2dd.service"));
    EXPECT_EQ(scrape.Value("pmu_cgroup_minor_faults_total", {{"cgroup", "s/a.service"}}), 2 * 1000);
  }
}

TEST(Cgroups, CountOnAllOfTheirCpusOrOnNone) {
  Rig rig("skylake-sp", 14);
  for (const char* path : {"", "a/", "b/"})
    rig.dir.Write(absl::StrCat("sys/fs/cgroup/", path, "cgroup.procs"), "");
  rig.Configure("targets: {t: {bundles: page-faults, cgroups: '*'}}");
  const Scrape scrape = rig.After(1);
  EXPECT_THAT(CgroupsOf(scrape), ElementsAre("a"));
  EXPECT_EQ(scrape.Status("t", "page-faults"), "partial");
  EXPECT_EQ(rig.kernel.open_count(), 8);
}

TEST(Cgroups, WithEveryCpuExcludedSaySo) {
  Rig rig("no-pmu");
  for (const char* path : {"", "a/"})
    rig.dir.Write(absl::StrCat("sys/fs/cgroup/", path, "cgroup.procs"), "");
  rig.Configure("targets: {t: {bundles: page-faults, cgroups: a, exclude_cpus: all}}");
  EXPECT_EQ(rig.After(1).Status("t", "page-faults"), "no_match");
  EXPECT_THAT(rig.Message("t", "page-faults"), testing::HasSubstr("exclude_cpus"));
}

TEST(Cgroups, GetTheirPodAndContainerFromEitherDriversPath) {
  const std::string id(64, 'c');
  const auto pod = Pair("pod_uid", "0a1b2c3d-1111-2222-3333-444455556666");
  const std::string slice =
      "/kubepods.slice/kubepods-pod0a1b2c3d_1111_2222_3333_444455556666.slice";
  EXPECT_THAT(CgroupLabels(slice + "/cri-containerd-" + id + ".scope"),
              ElementsAre(testing::_, pod, Pair("container_id", id)));
  EXPECT_THAT(CgroupLabels("/kubepods/burstable/pod0a1b2c3d-1111-2222-3333-444455556666/" + id),
              ElementsAre(testing::_, pod, Pair("container_id", id)));
  EXPECT_THAT(CgroupLabels(slice + "/crio-conmon-" + id + ".scope"), ElementsAre(testing::_, pod));
  EXPECT_THAT(CgroupLabels("/system.slice/podman.service"),
              ElementsAre(Pair("cgroup", "system.slice/podman.service")));
}

TEST(Cgroups, InContainersInContainersGetTheInnermostIds) {
  const std::string outer(64, 'a');
  const std::string inner(64, 'b');
  const std::string node = absl::StrCat("/kubepods/pod", std::string(32, '1'), "/", outer);
  EXPECT_THAT(
      CgroupLabels(absl::StrCat(node, "/kubepods/pod", std::string(32, '2'), "/", inner)),
      ElementsAre(testing::_, Pair("pod_uid", std::string(32, '2')), Pair("container_id", inner)));
  EXPECT_THAT(CgroupLabels(absl::StrCat("/docker/", outer, "/", inner)),
              ElementsAre(testing::_, Pair("container_id", inner)));
}

TEST(Globs, ThatStartWithAMarkLeaveOutAndTheDocumentedOneFindsTemplatedUnits) {
  Rig rig("sapphirerapids");
  for (const char* path : {"", "system.slice/ssh.service/", "system.slice/cron.service/",
                           "system.slice/system-postgresql.slice/postgresql@15-main.service/",
                           "system.slice/system-getty.slice/getty@tty1.service/"}) {
    rig.dir.Write(absl::StrCat("sys/fs/cgroup/", path, "cgroup.procs"), "");
  }
  rig.Configure(R"(targets:
  t: {cgroups: ["!**/cron*", "system.slice/**/*.service", "!*/system-getty.slice"], bundles: page-faults}
  m: {uncore: [all, "!uncore_imc_0"], bundles: memory-bandwidth})");
  const Scrape scrape = rig.After(1);
  EXPECT_THAT(CgroupsOf(scrape), ElementsAre(HasSubstr("ssh"), HasSubstr("postgresql@")));
  EXPECT_EQ(scrape.Select("pmu_uncore_memory_read_bytes_total").at(0).labels.at("unit"),
            "uncore_imc_1");
}

TEST(CpuLists, UpToNEndAtTheLastPossibleCpuAndMissNoneThatIsAbsent) {
  Rig rig("alderlake");
  rig.dir.Write("sys/devices/system/cpu/possible", "0-63\n");
  rig.Configure("targets: {t: {cpus: 2-N, exclude_cpus: '0-N:2', bundles: scheduler}}");
  const Scrape scrape = rig.After(1);
  EXPECT_EQ(scrape.Sum("pmu_cpu_enabled_seconds_total"), 3);
  EXPECT_TRUE(scrape.Has("pmu_cpu_enabled_seconds_total", {{"cpu", "7"}}));
  EXPECT_EQ(scrape.Status("t", "scheduler"), "ok");
}

}  // namespace
}  // namespace exporter
