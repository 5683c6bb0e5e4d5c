#include <sys/stat.h>

#include <filesystem>

#include "absl/time/clock.h"
#include "exporter/discover/cgroups/cgroup_labels.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "pmu/base/user_paths.h"
#include "re2/re2.h"

namespace exporter {
namespace {

// Kubernetes allows no underscore in any of these names.
void AddPod(const std::string& folder_name, PodNames& names) {
  static const RE2 kPod("([^_]+)_([^_]+)_([0-9a-f-]{32,36})");
  PodNames::Names pod;
  if (std::string uid; RE2::FullMatch(folder_name, kPod, &pod.name_space, &pod.pod, &uid))
    names.by_pod_uid[uid] = std::move(pod);
}

void AddContainer(const std::filesystem::path& log, PodNames& names) {
  static const RE2 kContainer(R"(([^_]+)_([^_]+)_([^_]+)-([0-9a-f]{8,64})\.log)");
  PodNames::Names container;
  std::string id;
  if (RE2::FullMatch(log.filename().string(), kContainer, &container.pod, &container.name_space,
                     &container.container, &id))
    names.by_container_id[id] = std::move(container);
  // It is a link to POD/CONTAINER/N.log in the pods' folder, which newer kubelets let only root
  // list.
  std::error_code error;
  AddPod(std::filesystem::read_symlink(log, error).parent_path().parent_path().filename(), names);
}

std::shared_ptr<const PodNames> ReadPodNames(std::shared_ptr<const PodNames> last,
                                             const std::filesystem::path& logs) {
  const std::filesystem::path pods = logs / "pods";
  const std::filesystem::path containers = logs / "containers";
  PodNames names;
  for (const std::filesystem::path& folder : {pods, containers}) {
    struct stat status {};
    ::stat(folder.c_str(), &status);
    names.changed_at.push_back(absl::TimeFromTimespec(status.st_ctim));
  }
  if (last != nullptr && last->changed_at == names.changed_at) return last;
  // A file system's clock may tick as seldom as once a second.
  if (absl::AbsDuration(absl::Now() - std::max(names.changed_at[0], names.changed_at[1])) <
      absl::Seconds(2))
    names.changed_at.clear();
  const bool has_pods =
      pmu::VisitDirectory(pods, [&](const dirent& entry) { AddPod(entry.d_name, names); });
  const bool has_containers = pmu::VisitDirectory(
      containers, [&](const dirent& entry) { AddContainer(containers / entry.d_name, names); });
  if (!has_pods && !has_containers) {
    const std::string cause = pmu::ErrorText(errno);
    names.problem = pmu::NotFound("cannot list ", pmu::Quoted(containers.string()), ": ", cause,
                                  ". Mount that folder from the node, or check --path.rootfs");
  }
  return std::make_shared<const PodNames>(std::move(names));
}

}  // namespace

std::shared_ptr<const PodNames> RefreshPodNames(const std::shared_ptr<const PodNames>& last,
                                                const pmu::Roots& roots) {
  const std::filesystem::path logs = std::filesystem::path(roots.root) / "var/log";
  const auto fresh = pmu::CallWithTimeout(logs, pmu::kDiscoveryTimeout, [last, logs] {
    return absl::StatusOr<std::shared_ptr<const PodNames>>(ReadPodNames(last, logs));
  });
  if (fresh.ok()) return *fresh;
  return last != nullptr ? last
                         : std::make_shared<const PodNames>(PodNames{.problem = fresh.status()});
}

}  // namespace exporter
