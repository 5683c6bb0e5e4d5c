#include "exporter/discover/cgroup_finder.h"

#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "absl/strings/match.h"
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

// Where a list of globs has got to, on the way down to one cgroup.
class GlobState {
 public:
  using Parts = std::vector<std::string>;

  explicit GlobState(const std::vector<Parts>& globs) {
    for (const Parts& glob : globs) Add(glob);
  }

  bool Matches() const {
    return std::any_of(rests_.begin(), rests_.end(), std::mem_fn(&Rest::empty));
  }
  bool IsDead() const { return rests_.empty(); }

  // The state in a child cgroup. Call it only while Matches() is false.
  GlobState Below(const std::string& name) const {
    GlobState below({});
    for (const Rest rest : rests_) {
      if (rest[0] == "**" && rest.size() > 1) {
        below.Add(rest);
      } else if (::fnmatch(rest[0].c_str(), name.c_str(), FNM_NOESCAPE) == 0) {
        below.Add(rest.subspan(1));  // systemd puts backslashes in names, so they escape nothing.
      }
    }
    return below;
  }

 private:
  using Rest = std::span<const std::string>;  // The parts of a glob that are still to be matched.

  // "**" may stand for no folder at all.
  void Add(Rest rest) {
    for (;; rest = rest.subspan(1)) {
      const auto is_same = [&](Rest other) {
        return other.data() == rest.data() && other.size() == rest.size();
      };
      if (std::any_of(rests_.begin(), rests_.end(), is_same)) return;
      rests_.push_back(rest);
      if (rest.size() < 2 || rest[0] != "**") return;
    }
  }

  std::vector<Rest> rests_;
};

std::vector<GlobState::Parts> SplitGlobs(const std::vector<std::string>& globs) {
  std::vector<GlobState::Parts> split;
  split.reserve(globs.size());
  for (const std::string& glob : globs)
    split.push_back(absl::StrSplit(glob, '/', absl::SkipEmpty()));
  return split;
}

// The last capture of `pattern` among the parts of a path. Containers may run in containers.
std::string Innermost(const std::string& path, const RE2& pattern) {
  std::string id;
  for (const absl::string_view part : absl::StrSplit(path, '/')) {
    // conmon watches a container from outside it.
    if (!absl::StrContains(part, "conmon-")) RE2::PartialMatch(std::string(part), pattern, &id);
  }
  return id;
}

// Walks the tree once for all globs. It stops at a match, whose counts include all below it.
class CgroupWalk {
 public:
  explicit CgroupWalk(std::string root) : root_(std::move(root)) {}

  void Visit(const std::string& path, const GlobState& wanted, const GlobState& excluded) {
    if (wanted.IsDead() || excluded.Matches()) return;
    if (wanted.Matches()) return Add(path);
    for (const std::string& name : ChildCgroups(root_ + path))
      Visit(absl::StrCat(path, "/", name), wanted.Below(name), excluded.Below(name));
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
      R"((?:^|-)pod([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|[0-9a-f]{32})(?:\.|$))");
  static const RE2 kContainer(R"((?:^|[:-])([0-9a-f]{64})(?:\.scope)?$)");
  Labels::Pairs labels = {{"cgroup", path.empty() ? "/" : path.substr(1)}};
  if (const std::string id = Innermost(path, kPod); !id.empty())
    labels.emplace_back("pod_uid", absl::StrReplaceAll(id, {{"_", "-"}}));
  if (const std::string id = Innermost(path, kContainer); !id.empty())
    labels.emplace_back("container_id", id);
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
  CgroupWalk walk(root);
  walk.Visit("", GlobState(SplitGlobs(target_.globs)),
             GlobState(SplitGlobs(target_.excluded_globs)));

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
