#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "exporter/base/reasons.h"
#include "exporter/config/target_config.h"
#include "pmu/base/files.h"

// Walks the tree of cgroups along a target's globs.
namespace exporter {

// The hierarchy that has the perf_event controller. Fails if none is mounted.
absl::StatusOr<std::string> FindCgroupRoot(const pmu::Roots& roots);

// How far a list of globs has matched, on the way down to one cgroup.
class GlobState {
 public:
  using Parts = std::vector<std::string>;

  // `globs` must outlive this state and those below it.
  explicit GlobState(const std::vector<Parts>& globs);

  bool Matches() const;
  bool IsDead() const { return rests_.empty(); }

  // The state in a child cgroup. Call it only while Matches() is false.
  GlobState Below(const std::string& name) const;

 private:
  using Rest = std::span<const std::string>;  // The parts of a glob that are still to be matched.

  void Add(Rest rest);

  std::vector<Rest> rests_;
};

// One cgroup, and what a target's globs make of it.
struct CgroupPlace {
  std::string path;  // Empty for the root. Any other starts with a slash.
  GlobState wanted;
  GlobState excluded;

  // Neither this cgroup nor any below it is selected.
  bool IsLeftOut() const { return wanted.IsDead() || excluded.Matches(); }
  // Its counts include all below it, so the cgroups there are not selected themselves.
  bool IsSelected() const { return !IsLeftOut() && wanted.Matches(); }

  // Only for a cgroup that is neither of those.
  CgroupPlace Below(const std::string& name) const {
    return {path + "/" + name, wanted.Below(name), excluded.Below(name)};
  }
};

class CgroupGlobs {
 public:
  explicit CgroupGlobs(const TargetConfig& target);

  // Visits each cgroup that is not left out, down to the selected ones. A cgroup is visited before
  // its children are listed. Its inode is also its id in the kernel. Returns the folders that this
  // user may not list.
  using Visitor = absl::FunctionRef<void(std::uint64_t inode, const CgroupPlace& place)>;
  std::vector<std::string> Walk(const std::string& root, Visitor visit) const;

  // The Reason of a target that selects no cgroup.
  Reason NoMatch(const std::string& root) const;

 private:
  std::vector<GlobState::Parts> wanted_;
  std::vector<GlobState::Parts> excluded_;
  std::string text_;
};

// Each folder stands for one missing instance, since nobody can tell how many it holds.
Reasons UnlistedCgroups(const std::vector<std::string>& folders);

}  // namespace exporter
