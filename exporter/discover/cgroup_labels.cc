#include "exporter/discover/cgroup_labels.h"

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

}  // namespace exporter
