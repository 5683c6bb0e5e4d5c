#include "exporter/discover/cgroups/cgroup_tree.h"

#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

std::vector<GlobState::Parts> SplitGlobs(const std::vector<std::string>& globs) {
  return pmu::Mapped(globs, [](const std::string& glob) -> GlobState::Parts {
    return absl::StrSplit(glob, '/', absl::SkipEmpty());
  });
}

void WalkFrom(const std::string& root, std::uint64_t inode, const CgroupPlace& place,
              CgroupGlobs::Visitor visit, std::vector<std::string>& unreadable) {
  if (place.IsLeftOut()) return;
  visit(inode, place);
  if (place.IsSelected()) return;
  // The folder is closed before its children are opened, so a deep tree takes one descriptor.
  std::vector<std::pair<std::string, std::uint64_t>> children;
  const bool is_listed = pmu::VisitDirectory(root + place.path, [&](const dirent& entry) {
    if (entry.d_type == DT_DIR) children.emplace_back(entry.d_name, entry.d_ino);
  });
  if (!is_listed && errno == EACCES) unreadable.push_back(root + place.path);
  for (const auto& [name, child] : children)
    WalkFrom(root, child, place.Below(name), visit, unreadable);
}

}  // namespace

absl::StatusOr<std::string> FindCgroupRoot(const pmu::Roots& roots) {
  // Version 1 comes first: while it has the perf_event controller, version 2 does not.
  for (const char* below : {"/perf_event", "/unified", ""}) {
    std::string root = absl::StrCat(roots.sys, "/fs/cgroup", below);
    const bool is_child =
        *below != '\0' && ::access((root + "/../cgroup.procs").c_str(), F_OK) == 0;
    if (!is_child && ::access((root + "/cgroup.procs").c_str(), F_OK) == 0) return root;
  }
  return Reason(Cause::kNoCgroupFs,
                "neither cgroup2 nor the perf_event controller of cgroup v1 is mounted at ",
                roots.sys, "/fs/cgroup. Mount either of them, or check --path.sysfs");
}

GlobState::GlobState(const std::vector<Parts>& globs) {
  for (const Parts& glob : globs) Add(glob);
}

bool GlobState::Matches() const { return std::ranges::any_of(rests_, &Rest::empty); }

GlobState GlobState::Below(const std::string& name) const {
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

// "**" may stand for no folder at all.
void GlobState::Add(Rest rest) {
  for (;; rest = rest.subspan(1)) {
    const auto is_same = [&](Rest other) {
      return other.data() == rest.data() && other.size() == rest.size();
    };
    if (std::ranges::any_of(rests_, is_same)) return;
    rests_.push_back(rest);
    if (rest.size() < 2 || rest[0] != "**") return;
  }
}

CgroupGlobs::CgroupGlobs(const TargetConfig& target)
    : wanted_(SplitGlobs(target.globs)),
      excluded_(SplitGlobs(target.excluded_globs)),
      text_(pmu::Printable(pmu::JoinWords(target.globs, "or"))) {}

std::vector<std::string> CgroupGlobs::Walk(const std::string& root, Visitor visit) const {
  struct stat status {};
  if (::stat(root.c_str(), &status) != 0) return {};
  std::vector<std::string> unreadable;
  WalkFrom(root, status.st_ino, {"", GlobState(wanted_), GlobState(excluded_)}, visit, unreadable);
  return unreadable;
}

Reasons UnlistedCgroups(const std::vector<std::string>& folders) {
  if (folders.empty()) return {};
  return {{Cause::kUnreadableCgroup, "this user cannot list ", pmu::FirstFew(folders),
           ", so the cgroups below are left out. Give the exporter's user read access, grant "
           "CAP_DAC_READ_SEARCH, or exclude the folder with a glob that starts with !"},
          folders.size()};
}

Reason CgroupGlobs::NoMatch(const std::string& root) const {
  return {Cause::kNothingSelected,
          "no cgroup below ",
          root,
          " matches ",
          text_,
          root.ends_with("/perf_event")
              ? " yet. That is cgroup version 1, where systemd's units are not. To count those, "
                "allow BPF, boot with "
                "systemd.unified_cgroup_hierarchy=1, or use a target with processes"
              : " yet; see: systemd-cgls"};
}

}  // namespace exporter
