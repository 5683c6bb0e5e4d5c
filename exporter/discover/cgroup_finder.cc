#include "exporter/discover/cgroup_finder.h"

#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "exporter/plan/cpu_selection.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "re2/re2.h"

namespace exporter {
namespace {

std::vector<std::string> ChildCgroups(const std::string& directory) {
  std::vector<std::string> names;
  pmu::VisitDirectory(directory, [&](const dirent& entry) {
    if (entry.d_type == DT_DIR) names.emplace_back(entry.d_name);
  });
  return names;
}

// Walks the tree once for all globs. It stops at a match, whose counts include all below it.
class CgroupWalk {
 public:
  using Rest = std::span<const std::string>;  // The parts of a glob that are still to be matched.

  explicit CgroupWalk(std::string root) : root_(std::move(root)) {}

  void Visit(const std::string& path, std::vector<Rest> rests) {
    for (std::size_t i = 0; i < rests.size(); ++i) {
      if (rests[i].empty()) return Add(path);
      const Rest after = rests[i].subspan(1);
      const bool is_listed = std::any_of(rests.begin(), rests.end(), [&](Rest rest) {
        return rest.data() == after.data() && rest.size() == after.size();
      });
      if (rests[i][0] == "**" && !after.empty() && !is_listed) rests.push_back(after);
    }
    for (const std::string& name : ChildCgroups(root_ + path)) {
      // FNM_NOESCAPE is needed because systemd puts backslashes in names.
      std::vector<Rest> below;
      for (const Rest rest : rests) {
        if (rest[0] == "**" && rest.size() > 1) {
          below.push_back(rest);
        } else if (::fnmatch(rest[0].c_str(), name.c_str(), FNM_NOESCAPE) == 0) {
          below.push_back(rest.subspan(1));
        }
      }
      if (!below.empty()) Visit(absl::StrCat(path, "/", name), std::move(below));
    }
  }

  std::map<std::string, std::uint64_t> inodes;  // The inode of each matching cgroup, by path.

 private:
  void Add(const std::string& path) {
    struct stat status {};
    if (::stat((root_ + path).c_str(), &status) == 0) inodes[path] = status.st_ino;
  }

  const std::string root_;
};

}  // namespace

std::string FindCgroupRoot(const pmu::Roots& roots) {
  // Version 1 comes first: while it has the perf_event controller, version 2 does not.
  for (const char* below : {"/perf_event", "/unified", ""}) {
    std::string root = absl::StrCat(roots.sys, "/fs/cgroup", below);
    const bool is_child =
        *below != '\0' && ::access((root + "/../cgroup.procs").c_str(), F_OK) == 0;
    if (!is_child && ::access((root + "/cgroup.procs").c_str(), F_OK) == 0) return root;
  }
  return "";
}

Labels::Pairs CgroupLabels(const std::string& path) {
  // The systemd cgroup driver writes a pod's dashes as underscores. A static pod's id has none.
  static const RE2 kPod(
      "(?:^|[/-])pod([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|[0-9a-f]{32})(?:[./]|$)");
  static const RE2 kContainer(R"((conmon)?(?:^|[/:-])([0-9a-f]{64})(?:\.scope)?(?:/|$))");
  Labels::Pairs labels = {{"cgroup", path.empty() ? "/" : path.substr(1)}};
  std::string id;
  if (RE2::PartialMatch(path, kPod, &id)) {
    labels.emplace_back("pod_uid", absl::StrReplaceAll(id, {{"_", "-"}}));
  }
  if (std::string monitor; RE2::PartialMatch(path, kContainer, &monitor, &id) && monitor.empty()) {
    labels.emplace_back("container_id", id);
  }
  return labels;
}

FoundInstances CgroupFinder::operator()(const Host& host, const GroupLayout& /*layout*/) {
  const std::string root = FindCgroupRoot(host.roots());
  if (root.empty()) {
    return {.problem = pmu::Problem(
                pmu::BundleStatus::kNoMatch,
                absl::StrCat("neither cgroup2 nor version 1's perf_event is mounted at ",
                             host.roots().sys, "/fs/cgroup. Mount one, or check --path.sysfs"))};
  }
  std::vector<std::vector<std::string>> globs;
  globs.reserve(target_.globs.size());
  for (const std::string& glob : target_.globs) {
    globs.push_back(absl::StrSplit(glob, '/', absl::SkipEmpty()));
  }
  CgroupWalk walk(root);
  walk.Visit("", {globs.begin(), globs.end()});

  std::vector<Instance::Placement> placements;
  for (const int cpu : SelectCpus(target_, host.topology)) {
    placements.push_back({host.topology.cpus.at(cpu).kind, {.cpu = cpu, .is_cgroup = true}});
  }
  if (placements.empty()) {
    return {.problem = pmu::Problem(pmu::BundleStatus::kNoMatch,
                                    "exclude_cpus leaves no CPU to count on; exclude fewer")};
  }
  std::erase_if(labels_, [&](const auto& known) { return !walk.inodes.contains(known.first); });
  FoundInstances found;
  for (const auto& [path, inode] : walk.inodes) {
    std::shared_ptr<const Labels>& labels = labels_[path];
    if (labels == nullptr) labels = MakeLabels(CgroupLabels(path));
    found.instances.push_back({.id = {inode, 0},
                               .labels = labels,
                               .placements = placements,
                               .cgroup_directory = root + path});
  }
  if (found.instances.empty()) {
    found.problem = pmu::Problem(pmu::BundleStatus::kNoMatch,
                                 absl::StrCat("no cgroup below ", root, " matches ",
                                              pmu::Printable(pmu::JoinWords(target_.globs, "or")),
                                              " yet; see: systemd-cgls"));
  }
  return found;
}

}  // namespace exporter
