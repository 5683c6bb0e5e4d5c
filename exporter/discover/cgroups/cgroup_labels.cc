#include "exporter/discover/cgroups/cgroup_labels.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "re2/re2.h"

namespace exporter {
namespace {

// The last capture of `pattern` among the parts of a path. Containers may run in containers.
std::string Innermost(const std::string& path, const RE2& pattern) {
  std::string id;
  for (const absl::string_view part : absl::StrSplit(path, '/')) {
    // conmon watches a container from outside it.
    if (!absl::StrContains(part, "conmon-")) RE2::PartialMatch(std::string(part), pattern, &id);
  }
  return id;
}

// systemd writes a byte that may not stand in a unit's name, such as a dash within a word, as \xNN.
std::string UnescapeUnit(absl::string_view name) {
  std::string text;
  while (!name.empty()) {
    const bool is_escape = name.size() >= 4 && absl::StartsWith(name, "\\x") &&
                           absl::ascii_isxdigit(name[2]) && absl::ascii_isxdigit(name[3]);
    text += is_escape ? absl::HexStringToBytes(name.substr(2, 2))[0] : name[0];
    name.remove_prefix(is_escape ? 4 : 1);
  }
  return text;
}

// systemd puts an underscore before a name that could be taken for one of the kernel's files.
std::string UnitOf(const std::string& path) {
  static const RE2 kUnit(R"(^_?(.+\.(?:service|scope|slice|socket|mount|swap))$)");
  return UnescapeUnit(Innermost(path, kUnit));
}

// libvirt calls a machine DRIVER-ID-NAME. With systemd its cgroup is the scope of that machine, and
// otherwise it ends in .libvirt-DRIVER. Old versions leave out the id.
std::string VirtualMachineOf(const std::string& path) {
  static const RE2 kScope(R"(^machine-(?:qemu|lxc|ch)\\x2d(?:\d+\\x2d)?(.+)\.scope$)");
  static const RE2 kFolder(R"(^_?(?:(?:qemu|lxc|ch)-\d+-)?(.+)\.libvirt-(?:qemu|lxc|ch)$)");
  const std::string name = Innermost(path, kScope);
  return name.empty() ? Innermost(path, kFolder) : UnescapeUnit(name);
}

}  // namespace

Labels::Pairs CgroupLabels(const std::string& path) {
  // The systemd cgroup driver writes a pod's dashes as underscores. A static pod's id has none.
  static const RE2 kPod(
      R"((?:^|-)pod([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|[0-9a-f]{32})(?:\.|$))");
  static const RE2 kContainer(R"((?:^|[:-])([0-9a-f]{64})(?:\.scope)?$)");
  Labels::Pairs labels = {{"cgroup", path.empty() ? "/" : path.substr(1)}};
  if (const std::string id = Innermost(path, kPod); !id.empty())
    labels.emplace_back("pod_uid", absl::StrReplaceAll(id, {{"_", "-"}}));
  if (const std::string id = Innermost(path, kContainer); !id.empty())
    labels.emplace_back("container_id", id);
  return labels;
}

std::shared_ptr<const Labels> CgroupInfo(const Labels& labels, const PodNames& pods,
                                         std::shared_ptr<const Labels> earlier) {
  PodNames::Names names;
  if (const auto pod = pods.by_pod_uid.find(labels.ValueOf("pod_uid"));
      pod != pods.by_pod_uid.end())
    names = pod->second;
  const std::string id = labels.ValueOf("container_id");
  if (auto container = pods.by_container_id.upper_bound(id);
      container != pods.by_container_id.begin() && id.starts_with(std::prev(container)->first))
    names = std::prev(container)->second;
  if (earlier != nullptr && (names.pod.empty() || !earlier->ValueOf("pod").empty()) &&
      (names.container.empty() || !earlier->ValueOf("container").empty()))
    return earlier;
  const std::string path = labels.ValueOf("cgroup");
  Labels::Pairs info = {{"cgroup", path},       {"namespace", names.name_space},
                        {"pod", names.pod},     {"container", names.container},
                        {"unit", UnitOf(path)}, {"vm", VirtualMachineOf(path)}};
  std::erase_if(info, [](const auto& label) { return label.second.empty(); });
  return MakeLabels(std::move(info));
}

}  // namespace exporter
