#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "tests/support/rig.h"

namespace exporter {
namespace {

using testing_support::LabelMap;
using testing_support::Rig;
using testing_support::Scrape;

class CgroupNames : public testing::Test {
 protected:
  static constexpr const char* kUid = "0a1b2c3d-1111-2222-3333-444455556666";

  void AddCgroup(const std::string& path) {
    rig.dir.Write("sys/fs/cgroup/cgroup.procs", "");
    rig.dir.Write("sys/fs/cgroup/" + path + "/cgroup.procs", "");
  }
  void Select(const std::string& globs) {
    rig.Configure("targets: {t: {bundles: page-faults, cgroups: " + globs + "}}");
  }
  void AddContainerLog() {
    std::filesystem::create_directories(rig.dir / "var/log/containers");
    std::filesystem::create_symlink(
        absl::StrCat("/var/log/pods/shop_web-7d9f_", kUid, "/my-app/0.log"),
        rig.dir / absl::StrCat("var/log/containers/web-7d9f_shop_my-app-", id, ".log"));
  }

  // Without `target` and `cgroup`.
  LabelMap NamesOf(const std::string& path) {
    LabelMap labels = rig.AfterRounds(1).Select("pmu_cgroup_info", {{"cgroup", path}}).at(0).labels;
    EXPECT_EQ(labels.erase("target") + labels.erase("cgroup"), 2);
    return labels;
  }

  const std::string id = std::string(64, 'c');
  const std::string pod = absl::StrCat("kubepods/burstable/pod", kUid);
  Rig rig{"no-pmu"};
};

TEST_F(CgroupNames, OfPodsAndContainersComeFromTheKubeletsLogs) {
  const std::string slice = "kubepods.slice/kubepods-pod0a1b2c3d_1111_2222_3333_444455556666.slice";
  const std::string scope = "cri-containerd-" + id + ".scope";
  const std::string sandbox = pod + "/" + std::string(64, 'd');
  for (const std::string& path : {absl::StrCat(slice, "/", scope), sandbox}) AddCgroup(path);
  rig.dir.Write(absl::StrCat("var/log/pods/shop_web-7d9f_", kUid, "/my-app/0.log"), "");
  rig.dir.Write(absl::StrCat("var/log/containers/web-7d9f_shop_my-app-", id, ".log"), "");
  rig.dir.Write("var/log/containers/no name.log", "");
  Select("['*/*/*.scope', 'kubepods/*/*/*']");
  EXPECT_EQ(
      NamesOf(slice + "/" + scope),
      LabelMap(
          {{"namespace", "shop"}, {"pod", "web-7d9f"}, {"container", "my-app"}, {"unit", scope}}));
  EXPECT_EQ(NamesOf(sandbox), LabelMap({{"namespace", "shop"}, {"pod", "web-7d9f"}}));
}

TEST_F(CgroupNames, OfAPodComeFromItsContainersLinkWhereItsFolderCannotBeListed) {
  AddCgroup(pod);
  AddContainerLog();
  Select("'kubepods/*/pod*'");
  EXPECT_EQ(NamesOf(pod), LabelMap({{"namespace", "shop"}, {"pod", "web-7d9f"}}));
}

TEST_F(CgroupNames, ThatComeLateRestartNoTotalAndStayWhileItLingers) {
  AddCgroup(pod);
  rig.kernel.running_cgroups[0] = rig.dir / ("sys/fs/cgroup/" + pod);
  Select("'kubepods/*/pod*'");
  EXPECT_EQ(NamesOf(pod), LabelMap());
  const Scrape before = rig.After(0);
  AddContainerLog();
  EXPECT_EQ(NamesOf(pod).at("pod"), "web-7d9f");
  const Scrape after = rig.After(0);
  EXPECT_EQ(after.Value("pmu_cgroup_minor_faults_total"), 4000);
  EXPECT_EQ(after.Select("pmu_cgroup_minor_faults_total").at(0).labels,
            before.Select("pmu_cgroup_minor_faults_total").at(0).labels);
  std::filesystem::remove_all(rig.dir / "var/log/containers");
  std::filesystem::remove_all(rig.dir / "sys/fs/cgroup/kubepods");
  EXPECT_EQ(NamesOf(pod).at("pod"), "web-7d9f");
  EXPECT_FALSE(rig.AfterRounds(61).Has("pmu_cgroup_info"));
}

TEST_F(CgroupNames, OfUnitsAndMachinesAreDecodedAndStayText) {
  const std::map<std::string, LabelMap> names = {
      {"system.slice/ssh.service/child", {{"unit", "ssh.service"}}},
      {"system.slice/system-fsck.slice/fsck@dev-disk-by\\x2duuid.service",
       {{"unit", "fsck@dev-disk-by-uuid.service"}}},
      {"system.slice/a/_cpu.service", {{"unit", "cpu.service"}}},
      {"system.slice/a/q\\x22\\x0a\\xff\\x5.scope", {{"unit", "q\"\n\\xff\\x5.scope"}}},
      {"machine.slice/machine-qemu\\x2d12\\x2dweb\\x2d01.scope/libvirt",
       {{"unit", "machine-qemu-12-web-01.scope"}, {"vm", "web-01"}}},
      {"machine/qemu-3-db.example.libvirt-qemu/vcpu0", {{"vm", "db.example"}}},
      {"some/other/path", {}}};
  for (const auto& [path, labels] : names) AddCgroup(path);
  Select("'*/*/*'");
  for (const auto& [path, labels] : names) EXPECT_EQ(NamesOf(path), labels) << path;
}

TEST(Method, IsEventsForIntelsTopDownWhichProcessesCannotHave) {
  Rig rig("sapphirerapids");
  rig.dir.Write("sys/fs/cgroup/cgroup.procs", "");
  rig.Configure("targets: {t: {cgroups: /, method: bpf, bundles: topdown}}");
  EXPECT_EQ(rig.After(1).Status("t", "topdown"), "ok");
  EXPECT_EQ(rig.collector.Describe().targets[0].method, "events");
  rig.Configure("targets: {t: {processes: {pid: 1}, bundles: topdown}}");
  EXPECT_EQ(rig.After(1).Status("t", "topdown"), "wrong_cpu");
  EXPECT_THAT(rig.Message("t", "topdown"), testing::HasSubstr("threads or cgroups"));
}

TEST_F(CgroupNames, OfAContainerComeFromALinkThatTheKubeletHasCut) {
  const std::string name(180, 'p');
  AddCgroup(pod + "/" + id);
  rig.dir.Write(absl::StrCat("var/log/containers/", name, "_shop_app-", id.substr(0, 50), ".log"),
                "");
  Select("'kubepods/*/*/*'");
  EXPECT_EQ(NamesOf(pod + "/" + id),
            LabelMap({{"namespace", "shop"}, {"pod", name}, {"container", "app"}}));
}

// The paths are those of real kubelets under both cgroup drivers, and of libvirt.
TEST(RealTrees, TheExamplesSelectEachWorkloadOnceAndNothingElse) {
  const std::string container(64, 'c');
  const std::string burstable = "kubepods-burstable-pod07740bff_2705_42e8_ac62_ac2473409877.slice";
  const std::string besteffort = "kubepods-besteffort-pode89924b95e6aa6f6a543950f980de5d2.slice";
  const std::map<std::string, std::vector<std::string>> workloads = {
      {"kubernetes",
       {"kubepods/burstable/pod0fcb551a-abe2-420e-ba73-33e94fe44bff",
        "kubepods.slice/kubepods-burstable.slice/" + burstable,
        "kubepods.slice/kubepods-besteffort.slice/" + besteffort,
        "kubepods.slice/kubepods-pod803fe564_aa66_4b45_8d06_9d073a199a1b.slice",
        "system.slice/containerd.service/" + burstable + ":cri-containerd:" + container}},
      {"kvm",
       {R"(machine.slice/machine-qemu\x2d1\x2dalder.scope)",
        R"(machine.slice/machine-fast.slice/machine-qemu\x2d2\x2dbirch.scope)",
        "machine/fast.partition/qemu-3-cedar.libvirt-qemu"}}};
  for (const auto& [example, paths] : workloads) {
    Rig rig("no-pmu");
    const auto add = [&](std::filesystem::path path) {
      for (; !path.empty(); path = path.parent_path())
        rig.dir.Write("sys/fs/cgroup/" + path.string() + "/cgroup.procs", "");
    };
    rig.dir.Write("sys/fs/cgroup/cgroup.procs", "");
    add("system.slice/kubelet.service");
    for (const std::string& path : paths) add(path + "/child");
    rig.Configure(pmu::ReadFile(PMU_SOURCE_DIR "/config/examples/" + example + ".yaml").value());
    std::vector<std::string> selected;
    for (const Scrape::Sample& info : rig.AfterRounds(1).Select("pmu_cgroup_info"))
      selected.push_back(info.labels.at("cgroup"));
    EXPECT_THAT(selected, testing::UnorderedElementsAreArray(paths));
  }
}

}  // namespace
}  // namespace exporter
